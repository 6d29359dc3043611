import { RejectedRequestError } from "../../errors.ts";
import type { Call, Intent } from "../../routing/call.ts";
import { type EffortBounds, effortsWithin } from "../../routing/decide/which-effort.ts";
import { clamp, EFFORTS, type Effort, isEffort, rank } from "../../routing/effort.ts";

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

  const allowed = effortsWithin(bounds);
  return {
    intent: effort && intent.kind === "route" ? { kind: "pin", effort: clamp(effort, allowed) } : intent,
    bounds: { min: min ? clamp(min, allowed) : bounds.min, max: max ? clamp(max, allowed) : bounds.max },
    steered: Boolean(effort ?? min ?? max),
  };
}

function effortIn(headers: Headers, name: string): Effort | undefined {
  const value = headers.get(name)?.toLowerCase() || undefined;
  if (value === undefined || isEffort(value)) return value;
  throw new RejectedRequestError("invalid_header", `${name} must be one of ${EFFORTS.join(", ")}.`);
}
