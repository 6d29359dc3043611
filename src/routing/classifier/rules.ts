import { EFFORTS, type Effort, rank } from "../effort.ts";
import type { LocalFacts } from "./effort-question.ts";

/** The built-in rules, as in docs/classifiers.md: the first line that applies wins. */
export function effortByRules({ step, ownEffort, wholeTurn }: LocalFacts): Effort {
  const atMost = (limit: Effort): Effort => (rank(ownEffort) < rank(limit) ? ownEffort : limit);
  const oneAbove = EFFORTS[rank(ownEffort) + 1] ?? ownEffort;

  if (step.isChore) return atMost("low");
  // The last tool call says nothing about a whole turn.
  if (wholeTurn) return step.asksForThought ? oneAbove : ownEffort;
  if (step.trigger === "poll" || step.trigger === "bookkeeping") return atMost("low");
  if (step.trigger === "edit" || step.trigger === "check") return atMost("medium");
  return step.stuck || step.asksForThought ? oneAbove : ownEffort;
}
