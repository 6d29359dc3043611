import { unroutedEffort } from "./call.ts";
import { clamp } from "./effort.ts";
import { isUnderWay } from "./history.ts";
import { isOnlyWatched, type Lineage } from "./lineage/lineage.ts";
import type { Situation } from "./step.ts";

/**
 * The request-level effort to send, or empty for none. Changing it costs the whole prompt cache, so a
 * conversation keeps the one of its first request. The first line that applies wins.
 *
 * `recorded` is what its earlier requests went out with. Without `updatesWork`, no update will reach the model.
 */
export function baseEffort(
  situation: Situation,
  recorded: Lineage | undefined,
  updatesWork: boolean,
): string {
  const { conversation, call, settings, efforts } = situation;
  const { model, items, purpose, requestEffort } = conversation;
  const configured = settings.baseEffort && clamp(settings.baseEffort, model.efforts);
  const unrouted = isUnderWay(items) ? unroutedEffort(call, model.id) : undefined;

  if (isOnlyWatched(settings.shadow, recorded) || purpose.kind === "unroutable") return requestEffort ?? "";
  // Only this field can then carry the user's wish.
  const wanted = efforts.typed ?? efforts.own;
  if (!updatesWork && (!recorded || wanted !== (recorded.base || model.defaultEffort)))
    return wanted === model.defaultEffort && !requestEffort && !call.hostEffort ? "" : wanted;
  if (recorded) return recorded.base;
  // A conversation that is first seen midway has a cache at the effort that it has been using.
  if (unrouted !== undefined) return unrouted;
  if (conversation.updateRule === "signed_once_a_turn" || (isUnderWay(items) && requestEffort))
    return requestEffort ?? "";
  return configured ?? requestEffort ?? model.defaultEffort;
}
