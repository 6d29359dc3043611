import type { Conversation, Event } from "../read/conversation.ts";
import { stepStart } from "../read/history.ts";
import { type CallFacts, describeCall } from "./describe-call.ts";
import {
  describeOutput,
  describeShownText,
  hasFailed,
  isViewer,
  type OutputFacts,
} from "./detect-failure.ts";
import { type PromptFacts, readPrompt } from "./read-prompt.ts";
import { type EventsAt, rememberItems } from "./remember-items.ts";

/** What the router reads from an event's full, unmasked text. */
export type EventFacts =
  | ({ readonly type: "prompt" } & PromptFacts)
  | { readonly type: "progress" }
  | { readonly type: "call"; readonly id: string; readonly call: CallFacts }
  | { readonly type: "result"; readonly id: string; readonly output: OutputFacts };

/** Whether the host saw a tool call end with a non-zero exit code, if it knows. */
export type ToolFailed = (callId: string) => boolean | undefined;

/** A tool call that has a result. */
export interface FinishedCall extends Pick<CallFacts, "kind" | "kinds"> {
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
    return { type: "result", id: event.id, output: describeShownText(event.text, event.failed) };
  return event.type === "prompt" ? { type: "prompt", ...readPrompt(event.text) } : { type: "progress" };
}

/** Newest first. All of this step's calls are among them, since any may be the failure. */
export type RecentCalls = (conversation: Conversation, toolFailed?: ToolFailed) => FinishedCall[];

export function createRecentCalls(factsAt: EventsAt<EventFacts>): RecentCalls {
  // Searching an output for a program's errors is slow, and needless for a file that was read.
  const searchedAt = rememberItems((event) =>
    event.type === "result"
      ? { type: event.type, id: event.id, output: describeOutput(event.text, event.failed) }
      : { type: event.type },
  );

  return (conversation, toolFailed) => {
    const start = stepStart(conversation.items);
    const searched = ({ id, results }: PairedCall): OutputFacts[] =>
      results.flatMap(({ at }) =>
        searchedAt(conversation, at).flatMap((each) => (each.id === id && each.output) || []),
      );

    return pairCalls(conversation, factsAt, start).map((paired) => {
      const { id, results, resultAt, callAt, call = UNSEEN_CALL } = paired;
      const outputs = isViewer(call) ? results.map(({ output }) => output) : searched(paired);
      const hostSays = toolFailed?.(id);
      return {
        id,
        callAt,
        resultAt,
        kind: call.kind,
        kinds: call.kinds,
        outputChars: results.reduce((sum, { output }) => sum + output.chars, 0),
        failed: outputs.some((output) => hasFailed(call, output, hostSays)),
        latest: resultAt >= start,
      };
    });
  };
}

/** One call may have several results. */
interface PairedCall {
  readonly id: string;
  readonly results: { readonly at: number; readonly output: OutputFacts }[];
  readonly resultAt: number;
  call?: CallFacts;
  callAt?: number;
}

/** Walks back through the history, and finds each result's call. `start` is this step's first item. */
function pairCalls(conversation: Conversation, factsAt: EventsAt<EventFacts>, start: number): PairedCall[] {
  const { items } = conversation;
  const found: PairedCall[] = [];
  // A pair leaves once its call is found, because a gateway may give an earlier call the same id.
  const awaitingCall = new Map<string, PairedCall>();
  for (let at = items.length - 1; at >= Math.max(0, items.length - REACH); at--) {
    const wanted = at >= start || found.length < MAX_CALLS;
    if (awaitingCall.size === 0 && !wanted) break;
    for (const event of factsAt(conversation, at).toReversed()) {
      const known = "id" in event ? awaitingCall.get(event.id) : undefined;
      if (event.type === "result" && known) known.results.push({ at, output: event.output });
      else if (event.type === "result" && wanted) {
        const paired = { id: event.id, results: [{ at, output: event.output }], resultAt: at };
        found.push(paired);
        awaitingCall.set(event.id, paired);
      } else if (event.type === "call" && known) {
        known.call = event.call;
        known.callAt = at;
        awaitingCall.delete(event.id);
      }
    }
  }
  return found;
}
