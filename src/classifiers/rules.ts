import type { Classifier } from "../routing/classifier.ts";
import { clamp, type Effort, isEffort } from "../routing/effort.ts";
import { isEffortQuestion } from "../routing/effort-question.ts";
import { type Evidence, isRoutine, type ToolCall } from "../routing/evidence/gather-evidence.ts";

type Activity = "bookkeeping" | "reading" | "editing" | "checking";

const TOOLS: readonly [Activity, RegExp][] = [
  ["bookkeeping", /^(?:todo_?(?:write|read)|update_plan|glob|list|ls)$/i],
  ["reading", /^(?:read|read_file|grep)$/i],
  ["editing", /^(?:apply_patch|apply_patch_call|patch|edit|multiedit|write)$/i],
];

const COMMANDS: readonly [Activity, RegExp][] = [
  ["bookkeeping", /^(?:ls|pwd|mkdir|git (?:status|add|commit))(?: |$)/],
  ["reading", /^(?:cat|head|tail|rg|grep|sed -n)(?: |$)/],
  [
    "checking",
    /^(?:(?:npm|pnpm|yarn|bun|cargo|go|make)(?: run)? (?:test|lint|check|build)|pytest|tsc|node --test)\b/,
  ],
];

/** One plain command in a shell tool's arguments. A pipe or a chain can hide a failure, so it is not plain. */
const PLAIN_COMMAND = /\b(?:command|cmd)"?\s*:\s*"([^"\\|;&`$<>]*)"/;

function activity(call: ToolCall): Activity | undefined {
  const command = PLAIN_COMMAND.exec(call.arguments)?.[1] ?? "";
  const match =
    TOOLS.find(([, name]) => name.test(call.name)) ?? COMMANDS.find(([, start]) => start.test(command));
  return match?.[0];
}

/** The table in docs/classifiers.md. */
function effortFor(evidence: Evidence): Effort {
  if (!isRoutine(evidence)) return "high";
  const { tool_calls } = evidence;
  const latest = tool_calls.filter((call) => call.latest);

  const only = (...allowed: Activity[]): boolean =>
    latest.every((call) => allowed.some((each) => each === activity(call)));
  if (only("editing", "checking")) return "medium";
  if (tool_calls.some((call) => call.failed)) return "high";
  if (only("bookkeeping")) return "low";
  return only("bookkeeping", "reading", "editing", "checking") ? "medium" : "high";
}

/** A heuristic that needs no key and no network. It cannot tell how hard a prompt is. */
export const rules: Classifier = {
  name: "rules",
  id: "rules",
  local: true,
  ask: async (question) => ({
    choice: isEffortQuestion(question)
      ? clamp(effortFor(question.state), Object.keys(question.choices).filter(isEffort))
      : "medium",
    confidence: null,
  }),
};
