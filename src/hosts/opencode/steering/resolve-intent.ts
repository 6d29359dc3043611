import { type Intent, isSide, pickedEffort, withoutRouting } from "../../../routing/call.ts";
import type { Effort } from "../../../routing/effort.ts";
import type { ResolvedRequest } from "../resolve-request.ts";
import type { Steering } from "./command.ts";

/**
 * A request's intent once `/jev` and `enabled` have had their say. `defaultEffort` is the own effort of a
 * `jev-router` model.
 */
export function resolveIntent(
  { intent, knownAs }: ResolvedRequest,
  { effort, off }: Steering,
  defaultEffort: Effort | undefined,
): Intent {
  const open = !isSide(intent) && !pickedEffort(intent);
  // A model that takes updates can be given an effort for one turn even if it is not otherwise routed.
  if (effort && open && knownAs) return { kind: "pin", effort };
  if (!off) return intent;
  // Nothing but the router states an effort for such a model, so leaving its request alone would lose it.
  if (defaultEffort) return open ? { kind: "pin", effort: defaultEffort } : intent;
  return withoutRouting(intent);
}
