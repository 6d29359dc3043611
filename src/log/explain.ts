import { percent, whole } from "../format.ts";
import type { QuotaWindow } from "../routing/decide/quota.ts";
import { type Effort, isEffort, rank } from "../routing/effort.ts";
import type { Trigger } from "../routing/evidence/trigger.ts";
import type { DecisionRecord } from "./record.ts";

// The log in a user's words, for the terminal UI and the commands.

/** The choice of the user's that set a step's effort, or the bound that it ran at. The log does not hold this. */
export type StepCause = "picked" | "tag" | "command" | "off" | "cap" | "floor" | "agent_cap" | "agent_floor";

type ExplainedStep = Pick<DecisionRecord, "source" | "reason" | "trigger" | "arm"> & {
  readonly confidence?: number | null | undefined;
  readonly cause?: StepCause | undefined;
};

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
  saving_quota: "saving your quota",
  no_slot: "kept from the last step",
  updates_unsupported: "! takes no effort updates",
  updates_stripped: "! the gateway drops updates",
  update_refused: "! the change of effort failed",
  store_unavailable: "! kept, as storage failed",
};

/** Why a step ran at its effort, such as `after a failure · jev 82%`. */
export function explainStep({ source, reason, trigger, cause, confidence, arm }: ExplainedStep): string {
  if (!source) return `! not routed${reason ? ` (${reason.replaceAll("_", " ")})` : ""}`;
  const special = reason && REASON_WORDS[reason];
  if (special) return special;
  const when = trigger ? TRIGGER_WORDS[trigger] : undefined;
  const why = cause && CAUSE_WORDS[cause];
  const join = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join(" · ");

  switch (source) {
    case "pinned":
      return arm === "fixed" ? "fixed for the comparison" : (why ?? "as you typed or set it");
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

type Quota = readonly QuotaWindow[] | null | undefined;

/** For each window, such as "5-hour limit: 42% used, 36% when this conversation began". */
export function explainQuota(now: Quota, earlier?: Quota, when = "when this conversation began"): string[] {
  return (Array.isArray(now) ? now : []).map(({ window_minutes: minutes, used_percent: used, resets_at }) => {
    const before = earlier?.find((each) => each.window_minutes === minutes);
    // The time of a reset wavers by some seconds from reply to reply.
    const moved = Date.parse(resets_at ?? "") - Date.parse(before?.resets_at ?? "");
    const isSameWindow = before && before.used_percent <= used && !(moved > 10 * 60_000);
    const since = isSameWindow ? `, ${Math.round(before.used_percent)}% ${when}` : "";
    return `${windowName(minutes)} limit: ${Math.round(used)}% used${since}`;
  });
}

function windowName(minutes: number): string {
  if (minutes === 7 * 24 * 60) return "weekly";
  if (minutes % (24 * 60) === 0) return `${minutes / (24 * 60)}-day`;
  return minutes % 60 === 0 ? `${minutes / 60}-hour` : `${minutes}-minute`;
}

/** How many steps ran below, above and at the user's own effort. `own` is null once that has varied. */
export interface Standing {
  readonly own: Effort | null;
  readonly below: number;
  readonly above: number;
  readonly at: number;
}

export function addToStanding(
  before: Standing | undefined,
  { effort, own_effort: own }: Pick<DecisionRecord, "effort" | "own_effort">,
): Standing | undefined {
  if (!isEffort(effort) || !isEffort(own)) return before;
  const standing = before ?? { own, below: 0, above: 0, at: 0 };
  const side = effort === own ? "at" : rank(effort) < rank(own) ? "below" : "above";
  return { ...standing, own: standing.own === own ? own : null, [side]: standing[side] + 1 };
}

/** For example "7 below your medium, 4 above, 2 at it". */
export function explainStanding({ own, below, above, at }: Standing): string {
  return `${whole(below)} below your ${own ?? "own effort"}, ${whole(above)} above, ${whole(at)} at it`;
}
