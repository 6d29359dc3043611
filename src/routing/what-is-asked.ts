import { type Call, isOptedIn, isSideRequest } from "./call.ts";
import { type Conversation, MODELS_DEFAULT } from "./conversation.ts";
import type { StepEvidence } from "./evidence/summarise-step.ts";
import { statedEffort } from "./history.ts";
import type { RoutingSettings } from "./routing-settings.ts";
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
