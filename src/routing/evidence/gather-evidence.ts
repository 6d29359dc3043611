import type { Conversation, Event, Item } from "../read/conversation.ts";
import { withoutWrittenText } from "./leave-out-edits.ts";
import type { FinishedCall } from "./recent-calls.ts";
import { rememberItems } from "./remember-items.ts";
import type { StepEvidence } from "./summarise-step.ts";

/** Makes text fit to leave the machine. */
export interface Redactor {
  /** The head and tail of `text`, masked, and about `limit` characters in all. */
  excerpt(text: string, limit: number): string;
}

/** The name and the arguments are empty if only the upstream holds the call. */
export interface ToolCall {
  readonly name: string;
  readonly arguments: string;
  readonly failed: boolean;
  /** Its result arrived in this step. */
  readonly latest: boolean;
  readonly output_chars: number;
  /** Absent where it is left out. */
  readonly output?: string;
}

/** All that a classifier sees of a step. What matters most comes first: some servers cut off the end. */
export interface Evidence {
  readonly model: string;
  readonly new_user_message: boolean;
  readonly failures: string;
  readonly user_request: string;
  readonly assistant_progress: string;
  /** Newest first. */
  readonly tool_calls: readonly ToolCall[];
}

export type Gather = (conversation: Conversation, step: StepEvidence) => Evidence;

export const MAX_CHARS = { prompt: 2400, progress: 800, name: 80, arguments: 240, output: 700 };
const MAX_CALLS = 8;

export function createGather(redactor: Redactor, sendToolOutput: "failures" | "all" = "failures"): Gather {
  const excerptsAt = rememberItems((event): Event => {
    if (event.type === "result") return { ...event, text: "" };
    if (event.type !== "call") return { ...event, text: redactor.excerpt(event.text, MAX_CHARS[event.type]) };
    const text = redactor.excerpt(withoutWrittenText(event.name, event.text), MAX_CHARS.arguments);
    return { ...event, text, name: redactor.excerpt(event.name, MAX_CHARS.name) };
  });
  // Apart from the rest, because most output is never sent, and so need not be masked.
  const outputsAt = rememberItems((event) =>
    event.type === "result"
      ? { type: event.type, id: event.id, text: redactor.excerpt(event.text, MAX_CHARS.output) }
      : { type: event.type },
  );

  function excerptCall(conversation: Conversation, finished: FinishedCall): ToolCall {
    const { id, callAt, resultAt, failed, latest, outputChars } = finished;
    const events = callAt === undefined ? [] : excerptsAt(conversation, callAt);
    const call = events.filter((event) => event.type === "call").findLast((event) => event.id === id);
    const facts = {
      name: call?.name ?? "",
      arguments: call?.text ?? "",
      failed,
      latest,
      output_chars: outputChars,
    };
    if (sendToolOutput === "failures" && !(failed && latest)) return facts;
    return {
      ...facts,
      output: outputsAt(conversation, resultAt).findLast((event) => event.id === id)?.text ?? "",
    };
  }

  return (conversation, step) => {
    const { items } = conversation;
    const textAt = (index: number, type: "prompt" | "progress"): string | undefined =>
      index === -1
        ? undefined
        : excerptsAt(conversation, index).findLast((excerpted) => excerpted.type === type)?.text;
    const hasProgress = (item: Item, index: number): boolean =>
      item.speaks === "progress" && textAt(index, "progress") !== undefined;

    const progress = items.findLastIndex(hasProgress);
    // After a compaction no typed prompt may be left, and then the summary, which comes first, is the task.
    const summary = step.promptAt === -1 ? items.findIndex(hasProgress) : -1;
    const calls = callsToShow(step.calls).map((call) => excerptCall(conversation, call));
    return {
      model: conversation.model.id,
      new_user_message: step.trigger === "prompt",
      failures: countFailures(calls),
      user_request: textAt(step.promptAt, "prompt") ?? textAt(summary, "progress") ?? "",
      assistant_progress: textAt(progress, "progress") ?? "",
      tool_calls: calls,
    };
  };
}

function callsToShow(calls: readonly FinishedCall[]): FinishedCall[] {
  // A failure in a wide batch of parallel calls must show, so it takes the last place.
  const crowdedOut = calls.slice(MAX_CALLS - 1).find((call) => call.latest && call.failed);
  return crowdedOut ? [...calls.slice(0, MAX_CALLS - 1), crowdedOut] : calls.slice(0, MAX_CALLS);
}

/** The evidence for a turn's first step, from before the host has built its request or chosen its model. */
export function promptOnlyEvidence(prompt: string, progress: string, redactor: Redactor): Evidence {
  return {
    model: "not chosen yet",
    new_user_message: true,
    failures: countFailures([]),
    user_request: redactor.excerpt(prompt, MAX_CHARS.prompt),
    assistant_progress: redactor.excerpt(progress, MAX_CHARS.progress),
    tool_calls: [],
  };
}

/** Counted here, because classifiers count badly. */
function countFailures(calls: readonly ToolCall[]): string {
  const failed = calls.filter((call) => call.failed);
  if (failed.length === 0) return "No recent tool call failed.";
  const latest = failed.some((call) => call.latest) ? "including the latest" : "but not the latest";
  return `${failed.length} of the last ${calls.length} tool calls failed, ${latest}.`;
}
