import { type EffortBounds, effortsWithin } from "../../../routing/decide/which-effort.ts";
import { between, clamp, EFFORTS, type Effort } from "../../../routing/effort.ts";
import type { AgentSettings } from "../../../settings/agents.ts";
import type { Steering } from "./command.ts";

/** `bounds` with either end replaced. An end that is not replaced moves only if the two would cross. */
function override(bounds: EffortBounds, min: Effort | undefined, max: Effort | undefined): EffortBounds {
  const within = effortsWithin({ min, max });
  return {
    min: min ?? (bounds.min && clamp(bounds.min, within)),
    max: max ?? (bounds.max && clamp(bounds.max, within)),
  };
}

/**
 * `/jev` over the agent's bounds, over the global ones. A subagent keeps its own bounds as far as `/jev` allows:
 * `/jev cap high` is typed to spend less, and must not lift the cap of an `explore` that is held to `low`.
 */
export function resolveBounds(
  global: EffortBounds,
  { minEffort, maxEffort }: AgentSettings[string],
  { floor, cap }: Steering,
  subagent: boolean,
): EffortBounds {
  const configured = override(global, minEffort, maxEffort);
  return override(
    configured,
    floor && subagent && minEffort ? clamp(minEffort, between(floor, cap ?? "max", EFFORTS)) : floor,
    cap && subagent && maxEffort ? clamp(maxEffort, between(floor ?? "none", cap, EFFORTS)) : cap,
  );
}

/** A small model at a low effort is the worst pairing, so Auto does not lower both. The user's own bound wins. */
export function withAutosFloor(bounds: EffortBounds): EffortBounds {
  return { ...bounds, min: bounds.min ?? clamp("medium", effortsWithin(bounds)) };
}
