import { type Call, pickedEffort, unroutedEffort } from "./call.ts";
import type { Conversation } from "./conversation.ts";
import { clamp } from "./effort.ts";
import { isUnderWay } from "./history.ts";
import { isOnlyWatched, type Lineage } from "./lineage/lineage.ts";
import type { RoutingSettings } from "./routing-settings.ts";

interface BaseEffortInput {
  readonly conversation: Conversation;
  readonly call: Call;
  readonly settings: RoutingSettings;
  /** What the conversation's earlier requests went out with. */
  readonly recorded: Lineage | undefined;
  /** False where no update will reach the model, so that the request-level effort is the one that runs. */
  readonly updatesWork: boolean;
}

/** The request-level effort that the user asks for with this request, or empty for none. */
export function requestedEffort({ model, requestEffort }: Conversation, { intent }: Call): string {
  const picked = pickedEffort(intent);
  return picked ? clamp(picked, model.efforts) : (requestEffort ?? "");
}

/**
 * The request-level effort to send, or empty for none. Changing it costs the whole prompt cache, so a
 * conversation keeps the one of its first request. The first line that applies wins.
 */
export function baseEffort({ conversation, call, settings, recorded, updatesWork }: BaseEffortInput): string {
  const { model, items, requestEffort } = conversation;
  const signed = conversation.updateRule === "signed_once_a_turn";
  const requested = requestedEffort(conversation, call);
  const unrouted = isUnderWay(items) ? unroutedEffort(call, model.id) : undefined;

  if (isOnlyWatched(settings.shadow, recorded)) return requestEffort ?? "";
  if (!updatesWork) {
    // Only this field can carry the user's wish, so it follows each change that the user makes.
    const changed = recorded && requested !== (recorded.requested ?? requested);
    if (!recorded || changed || pickedEffort(call.intent)) return requested || (call.defaultEffort ?? "");
  }
  if (signed && !call.hasVariants) return requestEffort ?? "";
  if (recorded) return recorded.base;
  // A conversation that is first seen midway has a cache at the effort that it has been using.
  if (unrouted !== undefined) return unrouted;
  if (signed || (isUnderWay(items) && requestEffort)) return requestEffort ?? "";
  return settings.baseEffort
    ? clamp(settings.baseEffort, model.efforts)
    : (requestEffort ?? model.defaultEffort);
}
