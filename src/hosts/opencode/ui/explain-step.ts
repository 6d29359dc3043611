import { percent } from "../../../format.ts";
import type { Trigger } from "../../../routing/evidence/trigger.ts";
import type { ShownStep, StepCause } from "../session-status.ts";

const TRIGGER_WORDS: Record<Trigger, string> = {
  prompt: "on your prompt",
  failure: "after a failure",
  read: "after a read",
  search: "after a search",
  check: "after a check",
  edit: "after an edit",
  poll: "after a wait",
  bookkeeping: "after bookkeeping",
  other: "after a tool call",
};

const CAUSE_WORDS: Record<StepCause, string> = {
  picked: "your variant",
  tag: "your tag",
  command: "your /jev",
  off: "your own effort",
  cap: "your cap",
  floor: "your floor",
  agent_cap: "the agent's cap",
  agent_floor: "the agent's floor",
};

/** The log's reasons that say more than the source does. `!` marks trouble. */
const REASON_WORDS: Readonly<Record<string, string>> = {
  tool_loop: "set for the whole turn",
  no_slot: "kept from the last step",
  updates_unsupported: "! takes no effort updates",
  updates_stripped: "! the gateway drops updates",
  update_refused: "! the change of effort failed",
  store_unavailable: "! kept, as storage failed",
};

/** Why a step ran at its effort, such as `after a failure · jev 82%`. */
export function explainStep({ source, reason, trigger, cause, confidence, arm }: ShownStep): string {
  if (!source) return `! not routed${reason ? ` (${reason.replaceAll("_", " ")})` : ""}`;
  const special = reason && REASON_WORDS[reason];
  if (special) return special;
  const when = trigger ? TRIGGER_WORDS[trigger] : undefined;
  const why = cause && CAUSE_WORDS[cause];
  const join = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join(" · ");

  switch (source) {
    case "pinned":
      return arm === "fixed" ? "fixed for the comparison" : (why ?? "your settings");
    case "repeat":
      return "a retry, sent as before";
    case "held":
      return "kept from the last step";
    case "fallback":
      return "! fallback, with no verdict";
    case "shadow":
      return "shadow (not routed)";
    case "predicted":
      return join(when ? `guessed ${when}` : "guessed", why);
    default:
      return join(
        when,
        why ?? (typeof confidence === "number" ? `${source} ${percent(confidence)}` : source),
      );
  }
}
