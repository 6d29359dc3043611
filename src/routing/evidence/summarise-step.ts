import type { Conversation, Item } from "../read/conversation.ts";
import { stepStart } from "../read/history.ts";
import type { PromptFacts } from "./read-prompt.ts";
import { createRecentCalls, describeEvent, type FinishedCall, type ToolFailed } from "./recent-calls.ts";
import { rememberItems } from "./remember-items.ts";
import { dominant, type Trigger } from "./trigger.ts";

/** What is known of a step at once, for the rules, the predictor and the log. No remote classifier gets it. */
export interface StepEvidence extends Partial<PromptFacts> {
  readonly trigger: Trigger;
  /** The length of the tool output that the step answers. */
  readonly outputChars: number;
  /** Checks or edits keep failing in this turn. */
  readonly stuck: boolean;
  /** The index of the latest prompt that the user typed, or -1. */
  readonly promptAt: number;
  /** Newest first. */
  readonly calls: readonly FinishedCall[];
}

export type Summarise = (conversation: Conversation, toolFailed?: ToolFailed) => StepEvidence;

/** One failure is how work begins, and a second is common. */
const STUCK_AFTER_FAILURES = 3;

export function createSummarise(): Summarise {
  const factsAt = rememberItems(describeEvent);
  const recentCalls = createRecentCalls(factsAt);

  return (conversation, toolFailed) => {
    const { items } = conversation;
    const promptIn = (index: number) =>
      factsAt(conversation, index).findLast((event) => event.type === "prompt");
    const promptAt = items.findLastIndex((item, index) => item.speaks === "prompt" && promptIn(index));
    const calls = recentCalls(conversation, toolFailed);
    const latest = calls.filter((call) => call.latest);
    const ofTurn = calls.filter(({ resultAt }) => resultAt > promptAt);
    const checks = ofTurn.filter(({ kinds }) => kinds.includes("check"));
    // An edit that works does not end a run of failed checks, but a check that passes ends a run of failed edits.
    const edits = ofTurn.filter(
      (call) => call.kind === "edit" || (call.kinds.includes("check") && !call.failed),
    );
    return {
      ...(promptAt !== -1 && promptIn(promptAt)),
      trigger:
        promptAt >= stepStart(items)
          ? "prompt"
          : dominant(latest.map((call) => (call.failed ? "failure" : call.kind))),
      outputChars: latest.reduce((sum, call) => sum + call.outputChars, 0),
      stuck: keepsFailing(checks, items) || keepsFailing(edits, items),
      promptAt,
      calls,
    };
  };
}

/** Whether the last few tries all failed. Calls that ran side by side are one try, which fails if any does. */
function keepsFailing(calls: readonly FinishedCall[], items: readonly Item[]): boolean {
  if (calls.length < STUCK_AFTER_FAILURES) return false;
  const tries = Map.groupBy(calls, ({ resultAt }) =>
    items.findLastIndex((item, index) => index < resultAt && item.kind === "model"),
  );
  const last = [...tries.values()].slice(0, STUCK_AFTER_FAILURES);
  return last.length === STUCK_AFTER_FAILURES && last.every((each) => each.some(({ failed }) => failed));
}
