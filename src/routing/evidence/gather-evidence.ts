import type { Conversation, Item } from "../conversation.ts";
import { stepStart } from "../history.ts";
import { showsFailure } from "./detect-failure.ts";
import { createEventExcerpts, type EventExcerpt, type ExcerptsAt, MAX_CHARS } from "./event-excerpts.ts";
import type { Redactor } from "./redactor.ts";

export interface ToolCall {
  readonly name: string;
  readonly arguments: string;
  readonly output: string;
  readonly failed: boolean;
  /** Its result arrived in this step. */
  readonly latest: boolean;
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

/** What the host knows of a tool call's fate, which outranks any guess from its output. */
export type ToolFailed = (callId: string) => boolean | undefined;

export type Gather = (conversation: Conversation, toolFailed?: ToolFailed) => Evidence;

const MAX_CALLS = 8;
/** How many items back to look for tool calls. */
const REACH = 200;

export function createGather(redactor: Redactor): Gather {
  const excerptsAt = createEventExcerpts(redactor);

  return (conversation, toolFailed) => {
    const { items } = conversation;
    const textAt = (index: number, type: "prompt" | "progress"): string | undefined =>
      index === -1
        ? undefined
        : excerptsAt(conversation, index).findLast((excerpted) => excerpted.type === type)?.text;
    const says = (type: "prompt" | "progress") => (item: Item, index: number) =>
      item.speaks === type && textAt(index, type) !== undefined;

    const prompt = items.findLastIndex(says("prompt"));
    const progress = items.findLastIndex(says("progress"));
    // After a compaction no typed prompt may be left, and then the summary, which comes first, is the task.
    const summary = prompt === -1 ? items.findIndex(says("progress")) : -1;
    const calls = recentCalls(conversation, excerptsAt, redactor, toolFailed);
    return {
      model: conversation.model.id,
      new_user_message: prompt >= stepStart(items),
      failures: summarise(calls),
      user_request: textAt(prompt, "prompt") ?? textAt(summary, "progress") ?? "",
      assistant_progress: textAt(progress, "progress") ?? "",
      tool_calls: calls,
    };
  };
}

function recentCalls(
  conversation: Conversation,
  excerptsAt: ExcerptsAt,
  redactor: Redactor,
  toolFailed?: ToolFailed,
): ToolCall[] {
  const { items } = conversation;
  const start = stepStart(items);
  // One call may have several results. All of this step's are looked at, since any may be the failure.
  const found = new Map<
    string,
    { results: EventExcerpt[]; latest: boolean; call?: EventExcerpt & { name: string } }
  >();
  let unmatched = 0;
  for (let index = items.length - 1; index >= Math.max(0, items.length - REACH); index--) {
    const wanted = index >= start || found.size < MAX_CALLS;
    if (!wanted && unmatched === 0) break;
    for (const excerpted of excerptsAt(conversation, index).toReversed()) {
      const known = "id" in excerpted ? found.get(excerpted.id) : undefined;
      if (excerpted.type === "result" && known) known.results.push(excerpted);
      else if (excerpted.type === "result" && wanted) {
        found.set(excerpted.id, { results: [excerpted], latest: index >= start });
        unmatched++;
      } else if (excerpted.type === "call" && known && !known.call) {
        known.call = excerpted;
        unmatched--;
      }
    }
  }

  const calls = [...found].map(([id, { results, latest, call }]): ToolCall => {
    const name = call?.name ?? "";
    const failed = toolFailed?.(id) ?? results.some(({ symptom }) => showsFailure(symptom, name));
    const shown = results[0]?.text ?? "";
    const output = call?.showsCredentials ? redactor.withhold(shown) : shown;
    return { name, arguments: call?.text ?? "", output, failed, latest };
  });
  // A failure in a wide batch of parallel calls must show, so it takes the last place.
  const crowdedOut = calls.slice(MAX_CALLS - 1).find((call) => call.latest && call.failed);
  return crowdedOut ? [...calls.slice(0, MAX_CALLS - 1), crowdedOut] : calls.slice(0, MAX_CALLS);
}

/** The evidence for a turn's first step, from before the host has built its request or chosen its model. */
export function promptOnlyEvidence(prompt: string, progress: string, redactor: Redactor): Evidence {
  return {
    model: "not chosen yet",
    new_user_message: true,
    failures: summarise([]),
    user_request: redactor.excerpt(prompt, MAX_CHARS.prompt),
    assistant_progress: redactor.excerpt(progress, MAX_CHARS.progress),
    tool_calls: [],
  };
}

/** A step that answers tool results, with no new text from the user and no failure among them. */
export function isRoutine({ new_user_message, tool_calls }: Evidence): boolean {
  const latest = tool_calls.filter((call) => call.latest);
  return !new_user_message && latest.length > 0 && !latest.some((call) => call.failed);
}

/** Counted here, because classifiers count badly. */
function summarise(calls: readonly ToolCall[]): string {
  const failed = calls.filter((call) => call.failed);
  if (failed.length === 0) return "No recent tool call failed.";
  const latest = failed.some((call) => call.latest) ? "including the latest" : "but not the latest";
  return `${failed.length} of the last ${calls.length} tool calls failed, ${latest}.`;
}
