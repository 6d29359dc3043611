import { counted, percent, whole } from "../../format.ts";
import { addToStanding, explainQuota, explainStanding, type Standing } from "../../log/explain.ts";
import { isStep } from "../../log/reader.ts";
import type { DecisionRecord } from "../../log/record.ts";
import { EFFORTS, rank } from "../../routing/effort.ts";
import { ranWithoutUpdates } from "../shared/log-figures.ts";
import { type ComparisonFigures, type MeasureComparison, showsDifference } from "./comparison.ts";
import { countBy, countOf, type Entries, type ReportEntry } from "./entries.ts";
import { interruptions, whatWasLeftOut } from "./sections.ts";
import { compareEfforts, failureOf, type ReportFigures } from "./summary.ts";

interface Trouble {
  readonly warning: string;
  readonly advice?: string | undefined;
}

/** Trouble and advice follow from the latest steps, so that they end soon after the user has acted. */
const RECENT_STEPS = 500;
/** Fewer of the router's choices show no pattern. */
const MIN_CHOICES = 20;
const FULL_PERCENT = 80;
/** Public results show no such plateau for smaller models: see docs/does-it-pay.md. */
const LARGE_MODELS = /astra|sol|opus|fable|mythos/;

/** Why steps are not routed, and what to do about it. */
const OBSTACLES: Readonly<Record<string, readonly [why: string, advice: string]>> = {
  pinned: [
    "a typed effort, equal bounds or routing being off fixed the effort",
    "To have steps routed, clear the variant or --effort, and state your effort in the configuration instead.",
  ],
  shadow: ["shadow is on, which only logs each verdict", "To have the verdicts applied, remove shadow."],
  unsupported_model: [
    "the model takes no effort updates",
    "To have steps routed, use GPT-6, Claude Opus 5 or a later model.",
  ],
  updates_unsupported: [
    "the upstream takes no effort updates",
    "Run jev-router doctor to test the upstream.",
  ],
  updates_stripped: ["a gateway drops the effort updates", "Update that gateway, or go around it."],
};

/** At most three sentences: what routing did or saved, the gravest warning, and the one setting worth changing. */
export function opening(figures: ReportFigures, requests: Entries): string[] {
  const steps = requests.filter(({ kind }) => kind !== "side");
  if (steps.length === 0) return [figures.lines.filtered > 0 ? "No step matches." : "The log holds no step."];
  const recent = steps.slice(-RECENT_STEPS);
  const { comparison } = figures;
  const blocked = notRouted(recent);
  if (comparison && comparison.turns.routed + comparison.turns.fixed === 0) {
    const outcome = `No turn could be compared with ${comparison.effort}. ${whatWasLeftOut(comparison)}`;
    return blocked?.advice ? [outcome, blocked.advice] : [outcome];
  }
  const obstacle = comparison || steps.some(wasRouted) ? undefined : obstacleOf(steps);
  if (obstacle) return [`Nothing was routed, because ${obstacle.why}.`, obstacle.advice];

  const trouble = lostCache(figures) ?? failingClassifier(recent) ?? blocked ?? fullQuota(figures, recent);
  return [
    comparison ? whatRoutingSaved(comparison) : whatRoutingDid(steps),
    trouble?.warning,
    trouble?.advice ?? settingToChange(comparison, recent.filter(wasRouted)),
  ].filter((sentence) => sentence !== undefined);
}

function commonest(steps: Entries, labelOf: (step: ReportEntry) => string | null): string | undefined {
  return Object.keys(countBy(steps, labelOf))[0];
}

function causeOfNoRouting(step: ReportEntry): string | null {
  const { kind, source, reason, arm } = step;
  if (kind === "unroutable" || ranWithoutUpdates(step)) return reason;
  const isTyped = source === "pinned" && arm !== "fixed" && reason !== "saving_quota";
  return isTyped || source === "shadow" ? source : null;
}

/** A step that only keeps an earlier effort, as Claude's tool steps do, is neither routed nor kept from it. */
function wasRouted(step: ReportEntry): boolean {
  const { source, arm } = step;
  return !causeOfNoRouting(step) && arm !== "fixed" && ![null, "held", "repeat"].includes(source);
}

function obstacleOf(steps: Entries): { why: string; advice: string } | undefined {
  const cause = commonest(steps.filter(causeOfNoRouting), causeOfNoRouting);
  if (cause === undefined) return undefined;
  const [why, advice] = (Object.hasOwn(OBSTACLES, cause) && OBSTACLES[cause]) || [
    `the requests could take no effort update (${cause})`,
    "Run jev-router doctor to check your settings.",
  ];
  return { why, advice };
}

function whatRoutingDid(steps: Entries): string {
  const standing = (steps.filter(isStep) as Pick<DecisionRecord, "effort" | "own_effort">[]).reduce<
    Standing | undefined
  >(addToStanding, undefined);
  // 0.1.0 did not log the own effort.
  if (!standing)
    return `The router chose the effort for ${whole(countOf(steps, wasRouted))} of ${counted(steps.length, "step")}.`;
  const { below, above, at } = standing;
  return `Of ${counted(below + above + at, "step")}, the router sent ${explainStanding(standing)}.`;
}

/** `22% less (9% to 33%)`, or with a noun `12% less time (3% to 20%)`. */
function differenceInWords(measure: MeasureComparison, noun = ""): string | false {
  const { ratio, low, high } = measure;
  if (!showsDifference(measure) || ratio === null || low === null || high === null) return false;
  // An interval that excludes 1 must not seem to reach 0%.
  const distance = (end: number): string =>
    Math.abs(end - 1) < 0.005 ? "under 1%" : percent(Math.abs(end - 1));
  const [direction, ends] = ratio < 1 ? ["less", [high, low]] : ["more", [low, high]];
  return `${distance(ratio)} ${direction}${noun} (${ends.map(distance).join(" to ")})`;
}

function whatRoutingSaved(comparison: ComparisonFigures): string {
  const { effort, turns, cost, time, interruptedDifference: difference } = comparison;
  const over = `over ${counted(turns.routed + turns.fixed, "turn")}`;
  const [costs, takes] = [differenceInWords(cost), differenceInWords(time, " time")];
  const found = [costs && `cost ${costs}`, takes && `took ${takes}`].filter(Boolean).join(" and ");
  const measures = cost.histogram.length > 0 ? "cost or time" : "time";
  const result = found
    ? `A typical routed turn ${found} than one at ${effort}, ${over}`
    : `There is no detectable difference yet in ${measures} between routed turns and those at ${effort}, ${over}`;
  if (!showsDifference(difference, 0)) return `${result}.`;
  const [routed, fixed, , interval] = interruptions(comparison);
  const [joint, direction] = (difference.low ?? 0) > 0 ? ["but", "more"] : ["and", "less"];
  return `${result}, ${joint} routed turns were interrupted or undone ${direction} often: ${routed} against ${fixed} (${interval}).`;
}

function lostCache({ cache: { afterChange, withoutChange } }: ReportFigures): Trouble | undefined {
  const [changed = 0, unchanged = 0] = [afterChange, withoutChange].map(
    ({ misses, steps }) => misses / steps,
  );
  // Any cache misses now and then, so only a wide gap counts.
  if (!(afterChange.misses >= 5 && changed > 2 * unchanged + 0.05)) return undefined;
  return {
    warning: `After a change of effort, ${percent(changed)} of steps missed the cache, against ${percent(unchanged)} otherwise.`,
    advice: "Run jev-router cache-check --live, and set enabled to false if it fails.",
  };
}

function failingClassifier(recent: Entries): Trouble | undefined {
  const asked = recent.filter(({ verdict, fallback }) => verdict !== null || fallback !== null);
  const failed = asked.filter(({ fallback }) => fallback !== null);
  if (failed.length <= Math.max(1, asked.length / 10)) return undefined;
  // An open circuit only follows from the failures before it.
  const calls = failed.filter(({ fallback }) => fallback !== "jev_circuit_open");
  const cause = commonest(calls, failureOf) ?? "jev_circuit_open";
  return {
    warning: `The classifier gave no verdict for ${whole(failed.length)} of the last ${counted(asked.length, "step")} that asked it: ${cause}.`,
    advice:
      cause === "jev_timeout"
        ? "To give it longer, raise jevTimeoutMs."
        : "Run jev-router doctor to test it.",
  };
}

function notRouted(recent: Entries): Trouble | undefined {
  const obstacle = obstacleOf(recent);
  const count = countOf(recent, causeOfNoRouting);
  if (!obstacle || (count < recent.length / 4 && recent.some(wasRouted))) return undefined;
  return {
    warning: `${whole(count)} of the last ${counted(recent.length, "step")} went unrouted, mostly because ${obstacle.why}.`,
    advice: obstacle.advice,
  };
}

function fullQuota({ quota }: ReportFigures, recent: Entries): Trouble | undefined {
  for (const { subscription, windows } of quota) {
    const [full] = explainQuota(
      windows.filter(
        (each) => each.used_percent >= FULL_PERCENT && Date.parse(each.resets_at ?? "") > Date.now(),
      ),
    );
    if (!full) continue;
    const isSaving = recent.some(({ reason }) => reason === "saving_quota");
    return {
      warning: `Your ${subscription} subscription is near its ${full}.`,
      advice: isSaving
        ? undefined
        : `To run at a lower effort until it resets, set saveQuotaAt to ${FULL_PERCENT}.`,
    };
  }
  return undefined;
}

/** `routed` are the recent steps whose effort the router chose. */
function settingToChange(comparison: ComparisonFigures | null, routed: Entries): string | undefined {
  if (routed.length < MIN_CHOICES) return undefined;
  const share = (holds: (step: ReportEntry) => boolean): number => countOf(routed, holds) / routed.length;
  const isAbove = (step: ReportEntry, effort: string | null): boolean =>
    compareEfforts(step.effort, effort) === 1;
  const own = EFFORTS.find((effort) => share((step) => step.own_effort === effort) > 0.5);

  if (comparison) {
    const { effort, cost, interruptedDifference } = comparison;
    const lowest = EFFORTS.find((each) => routed.some((step) => step.effort === each)) ?? effort;
    if ((interruptedDifference.low ?? 0) > 0 && rank(lowest) < rank(effort))
      return `In case ${lowest} is too little for your work, set minEffort to "${EFFORTS[rank(lowest) + 1]}".`;
    if ((cost.low ?? 0) > 1 && routed.some((step) => isAbove(step, effort)))
      return `To keep routed steps from running above ${effort}, set maxEffort to "${effort}".`;
  }
  if (!own) return undefined;
  if (share((step) => step.own_effort === own && isAbove(step, own)) > 0.5)
    return `Most recent routed steps ran above your ${own}: to stay at or below it, set maxEffort to "${own}".`;
  if (
    rank(own) > rank("high") &&
    share((step) => isAbove(step, "high") && LARGE_MODELS.test(step.model ?? "")) > 0.25
  )
    return `You work at ${own}, but in public results (DeepSWE) large models solved, for each level above high, only 1 to 2 more tasks in 100, at 1.5 to 1.8 times the cost: try maxEffort "high".`;
  if (share((step) => step.source === "rules" && step.effort === step.own_effort) > 0.9)
    return "The built-in rules nearly always kept your own effort: to have Jev choose instead, set JEV_API_KEY.";
  return comparison ? undefined : `To learn whether routing pays, set compareWith to "${own}".`;
}
