import type { Classifier } from "../routing/classifier/classifier.ts";
import { isEffortQuestion } from "../routing/classifier/effort-question.ts";
import { effortByRules } from "../routing/classifier/rules.ts";
import { clamp, isEffort } from "../routing/effort.ts";

/** A heuristic that needs no key and no network. It cannot tell how hard a prompt is. */
export const rules: Classifier = {
  name: "rules",
  id: "rules",
  local: true,
  async ask(question) {
    if (!isEffortQuestion(question)) return { choice: "medium", confidence: null };
    const effort = question.local ? effortByRules(question.local) : "medium";
    return { choice: clamp(effort, Object.keys(question.choices).filter(isEffort)), confidence: null };
  },
};
