import type { Conversation, Event } from "../conversation.ts";
import { stepStart } from "../history.ts";
import { asksForThought } from "./asks-for-thought.ts";
import { type CallFacts, describeCall } from "./describe-call.ts";
import { describeOutput, hasFailed, type OutputFacts } from "./detect-failure.ts";
import type { EventsAt } from "./remember-items.ts";

/** What the router reads from an event's full, unmasked text. */
export type EventFacts =
  | { readonly type: "prompt"; readonly asksForThought: boolean }
  | { readonly type: "progress" }
  | { readonly type: "call"; readonly id: string; readonly call: CallFacts }
  | { readonly type: "result"; readonly id: string; readonly output: OutputFacts };

/** Whether the host saw a tool call end with a non-zero exit code, if it knows. */
export type ToolFailed = (callId: string) => boolean | undefined;

/** A tool call that has a result. */
export interface FinishedCall extends CallFacts {
  readonly id: string;
  /** The index of its item, unless that is out of sight. */
  readonly callAt: number | undefined;
  /** The index of its last result. */
  readonly resultAt: number;
  readonly outputChars: number;
  readonly failed: boolean;
  /** Its result arrived in this step. */
  readonly latest: boolean;
}

const MAX_CALLS = 32;
/** How many items back to look. */
const REACH = 200;
const UNSEEN_CALL = describeCall("", "");

export function describeEvent(event: Event): EventFacts {
  if (event.type === "call")
    return { type: "call", id: event.id, call: describeCall(event.name, event.text) };
  if (event.type === "result")
    return { type: "result", id: event.id, output: describeOutput(event.text, event.failed) };
  return event.type === "prompt"
    ? { type: "prompt", asksForThought: asksForThought(event.text) }
    : { type: "progress" };
}

/** Newest first. All of this step's calls are among them, since any may be the failure. */
export function recentCalls(
  conversation: Conversation,
  factsAt: EventsAt<EventFacts>,
  toolFailed?: ToolFailed,
): FinishedCall[] {
  const { items } = conversation;
  const start = stepStart(items);
  // One call may have several results.
  const found = new Map<
    string,
    { outputs: OutputFacts[]; resultAt: number; call?: CallFacts; callAt?: number }
  >();
  let unmatched = 0;
  for (let index = items.length - 1; index >= Math.max(0, items.length - REACH); index--) {
    const wanted = index >= start || found.size < MAX_CALLS;
    if (!wanted && unmatched === 0) break;
    for (const event of factsAt(conversation, index).toReversed()) {
      const known = "id" in event ? found.get(event.id) : undefined;
      if (event.type === "result" && known) known.outputs.push(event.output);
      else if (event.type === "result" && wanted) {
        found.set(event.id, { outputs: [event.output], resultAt: index });
        unmatched++;
      } else if (event.type === "call" && known && !known.call) {
        known.call = event.call;
        known.callAt = index;
        unmatched--;
      }
    }
  }

  return [...found].map(([id, { outputs, resultAt, call = UNSEEN_CALL, callAt }]) => ({
    id,
    callAt,
    resultAt,
    outputChars: outputs.reduce((sum, { chars }) => sum + chars, 0),
    failed: outputs.some((output) => hasFailed(call, output, toolFailed?.(id))),
    latest: resultAt >= start,
    ...call,
  }));
}
