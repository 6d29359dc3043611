import { fields, string } from "../../values.ts";
import { type Call, isOptedIn, isSideRequest, type RoutingSettings } from "../call.ts";
import { digest } from "../digest.ts";
import type { StepEvidence } from "../evidence/summarise-step.ts";
import type { Lineage } from "../lineage/lineage.ts";
import { DAY_MS, type KeyValueStore, LINEAGE_LIFE_DAYS } from "../lineage/store.ts";
import { type Conversation, MODELS_DEFAULT } from "../read/conversation.ts";
import { hasNewInput, isUnderWay, statedEffort } from "../read/history.ts";
import type { EffortWishes } from "./which-effort.ts";

/** What this request says of the user's wishes. A change of effort shows only beside the conversation's past. */
export function wishesIn(
  conversation: Conversation,
  call: Call,
  { asksForThought, tag }: StepEvidence,
  { baseEffort }: RoutingSettings,
): EffortWishes {
  const { intent, bounds, commandBounds } = call;
  const inRequest = statedEffort(conversation);
  return {
    model: conversation.model,
    stated: call.hostEffort ?? (inRequest === MODELS_DEFAULT ? undefined : inRequest),
    statedIsTyped: call.effortIsTyped,
    baseEffort: isOptedIn(intent) ? baseEffort : undefined,
    // A subagent's prompt is written by the model.
    tag: call.readsTags && !call.parentId && !isSideRequest(conversation, call) ? tag : undefined,
    command: intent.kind === "pin" ? intent.effort : undefined,
    commandBounds,
    bounds,
    asksForThought,
  };
}

/**
 * The effort that the client stated in this conversation's first request, or empty for none. While it states
 * another, the user has changed it. The record knows it, but a compaction or another model leaves no record to go
 * on from, so it is also kept under the conversation's id.
 */
export async function findFirstEffort(
  store: KeyValueStore,
  conversation: Conversation,
  { conversationId }: Call,
  recorded: Lineage | undefined,
): Promise<string> {
  const { items, history, requestEffort } = conversation;
  const key = conversationId && `first effort ${digest(conversationId)}`;
  const isRecorded = recorded?.firstEffort !== undefined;
  const isMidway = isUnderWay(items) || history.kind === "hidden";
  const kept = fields(key && !isRecorded && (await store.read(key)));
  // A new history under the same id is a new conversation, unless it may follow a change.
  const remembered = recorded?.firstEffort ?? (isMidway || kept.changed ? string(kept.first) : undefined);
  const firstReply = items.findIndex(({ kind }) => kind === "model");
  const opening =
    history.kind === "hidden" ? "" : statedEffort(conversation, isMidway ? firstReply : undefined);
  const first = remembered ?? requestEffort ?? opening ?? "";

  const changed = first !== (statedEffort(conversation) ?? "");
  if (key && (remembered === undefined || (changed && hasNewInput(items))))
    void store.write(key, { first, changed }, LINEAGE_LIFE_DAYS * DAY_MS);
  return first;
}
