import { RejectedRequestError } from "../../errors.ts";
import type { Call, EffortBounds, Intent } from "../../routing/call.ts";
import { between, clamp, EFFORTS, type Effort, isEffort, rank } from "../../routing/effort.ts";

/** Applies a request's `x-jev-effort`, `x-jev-min-effort` and `x-jev-max-effort`, within the operator's bounds. */
export function steer(
  headers: Headers,
  intent: Intent,
  bounds: EffortBounds,
): Pick<Call, "intent" | "bounds" | "steered"> {
  const effort = effortIn(headers, "x-jev-effort");
  const min = effortIn(headers, "x-jev-min-effort");
  const max = effortIn(headers, "x-jev-max-effort");
  if (min && max && rank(min) > rank(max))
    throw new RejectedRequestError("invalid_header", "x-jev-min-effort must not be above x-jev-max-effort.");

  const allowed = between(bounds.min, bounds.max, EFFORTS);
  const steered = Boolean(effort ?? min ?? max);
  const minIsDefault = bounds.minIsDefault && !min;
  // Whether `none` is within the bounds then depends on the client's own effort, which only the body shows.
  if (minIsDefault && (effort ?? max) === "none")
    return { intent, bounds: { ...bounds, max: "none" }, steered };
  return {
    intent: effort && intent.kind === "route" ? { kind: "pin", effort: clamp(effort, allowed) } : intent,
    bounds: { min: clamp(min ?? bounds.min, allowed), max: clamp(max ?? bounds.max, allowed), minIsDefault },
    steered,
  };
}

function effortIn(headers: Headers, name: string): Effort | undefined {
  const value = headers.get(name)?.toLowerCase() || undefined;
  if (value === undefined || isEffort(value)) return value;
  throw new RejectedRequestError("invalid_header", `${name} must be one of ${EFFORTS.join(", ")}.`);
}
