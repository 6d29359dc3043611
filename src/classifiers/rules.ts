import type { Classifier } from "../routing/classifier.ts";
import { clamp, EFFORTS, type Effort, isEffort, rank } from "../routing/effort.ts";
import { isEffortQuestion, type LocalFacts } from "../routing/effort-question.ts";

/** The table in docs/classifiers.md: the first line that applies wins. */
function effortFor({ step, ownEffort, wholeTurn }: LocalFacts): Effort {
  const atMost = (limit: Effort): Effort => (rank(ownEffort) < rank(limit) ? ownEffort : limit);
  const oneAbove = EFFORTS[rank(ownEffort) + 1] ?? ownEffort;

  // The last tool call says nothing about a whole turn.
  if (wholeTurn) return step.asksForThought ? oneAbove : ownEffort;
  if (step.trigger === "poll" || step.trigger === "bookkeeping") return atMost("low");
  if (step.trigger === "edit" || step.trigger === "check") return atMost("medium");
  return step.stuck || step.asksForThought ? oneAbove : ownEffort;
}

/** A heuristic that needs no key and no network. It cannot tell how hard a prompt is. */
export const rules: Classifier = {
  name: "rules",
  id: "rules",
  local: true,
  async ask(question) {
    if (!isEffortQuestion(question)) return { choice: "medium", confidence: null };
    const effort = question.local ? effortFor(question.local) : "medium";
    return { choice: clamp(effort, Object.keys(question.choices).filter(isEffort)), confidence: null };
  },
};
