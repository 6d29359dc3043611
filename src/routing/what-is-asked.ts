import { type Call, isSide, pickedEffort } from "./call.ts";
import type { Conversation } from "./conversation.ts";
import { clamp } from "./effort.ts";
import { callerChange } from "./history.ts";

// Each of these can be said by the host or shown by the request's body.

/** A title, summary or compaction, which no later request continues. */
export function isSideRequest({ purpose }: Conversation, { intent }: Call): boolean {
  return purpose.kind === "side" || isSide(intent);
}

/** The effort that the user has chosen for this step, in the host or with an update in the request. */
export function effortChosenByUser(conversation: Conversation, call: Call): string | undefined {
  const picked = pickedEffort(call.intent);
  if (picked) return clamp(picked, conversation.model.efforts);
  // A host with variants leaves an update of its own at each switch, also back to no variant.
  return call.hasVariants ? undefined : callerChange(conversation);
}
