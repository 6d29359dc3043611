import { counted, dollars, duration, percent, whole } from "../../format.ts";
import type { MeasureComparison } from "./compare-measure.ts";
import type { ComparisonArm } from "./compared-turns.ts";
import { type ComparisonFigures, TURN_MEASURES, type TurnMeasure } from "./comparison-figures.ts";
import { percentOf } from "./format.ts";
import { type ReportSection, type ReportTable, section } from "./section.ts";

interface MeasureDisplay {
  readonly label: string;
  readonly format: (value: number | null) => string;
}

export const TURN_MEASURE_DISPLAY: Readonly<Record<TurnMeasure, MeasureDisplay>> = {
  cost: { label: "Cost", format: dollars },
  time: { label: "Time", format: duration },
  steps: {
    label: "Steps",
    format: (value) => value?.toLocaleString("en-US", { maximumFractionDigits: 1 }) ?? "–",
  },
};

export const COMPARISON_ARMS: readonly ComparisonArm[] = ["routed", "fixed"];

/** With fewer conversations than this, their number widens the intervals noticeably. */
const FEW_CONVERSATIONS = 10;

export function armLabel(arm: ComparisonArm, { effort }: ComparisonFigures): string {
  return arm === "routed" ? "routed" : effort;
}

export function showsDifference({ low, high }: MeasureComparison): boolean {
  return low !== null && high !== null && (low > 1 || high < 1);
}

/** `22%` for a ratio of 0.78 or 1.22. An interval that excludes 1 must not seem to reach `0%`. */
function distanceFromOne(ratio: number): string {
  const distance = Math.abs(ratio - 1);
  return distance < 0.005 ? "under 1%" : percent(distance);
}

/** `22% less (9% to 33%)`, or with a noun `12% less time (3% to 20%)`. */
function differenceInWords(measure: MeasureComparison, noun = ""): string | false {
  const { ratio, low, high } = measure;
  if (!showsDifference(measure) || ratio === null || low === null || high === null) return false;
  const [direction, ends] = ratio < 1 ? ["less", [high, low]] : ["more", [low, high]];
  return `${distanceFromOne(ratio)} ${direction}${noun && ` ${noun}`} (${ends.map(distanceFromOne).join(" to ")})`;
}

function whatIsNeeded(name: TurnMeasure, { needed, low }: MeasureComparison): string | false {
  if (!needed) return low === null && "An interval needs turns in both arms, from two conversations or more.";
  const roughly = Number(needed.moreTurns.toPrecision(2));
  return `About ${counted(roughly, "more turn")} would show a difference of ${percent(needed.difference)} in ${name}.`;
}

function whatWasLeftOut({ steered, withoutUpdates }: ComparisonFigures): string {
  const typed = steered - withoutUpdates;
  const causes = [
    typed > 0 && `${counted(typed, "turn")} held by a variant, /jev or another effort that you typed`,
    withoutUpdates > 0 && `${counted(withoutUpdates, "turn")} whose upstream took no updates`,
  ];
  return `Left out ${causes.filter(Boolean).join(", and ")}.`;
}

/** What the report leads with. It speaks of cost and time, and leaves steps to the table. */
export function comparisonSentence(comparison: ComparisonFigures): string {
  const { effort, turns, cost, time } = comparison;
  const total = turns.routed + turns.fixed;
  if (total === 0) return `No turn could be compared with ${effort}. ${whatWasLeftOut(comparison)}`;
  const over = `over ${counted(total, "turn")}`;
  const [costs, takes] = [differenceInWords(cost), differenceInWords(time, "time")];
  const found = [costs && `cost ${costs}`, takes && `took ${takes}`].filter(Boolean).join(" and ");

  // Where no turn has a price, more turns would bring none.
  const unpriced = cost.histogram.length === 0;
  const undecided = (unpriced ? (["time"] as const) : (["cost", "time"] as const)).filter(
    (name) => !showsDifference(comparison[name]),
  );
  const [first] = undecided;
  const noDifference = `There is no detectable difference yet in ${undecided.join(" or ")}`;
  return [
    found
      ? `A typical routed turn ${found} than one at ${effort}, ${over}.`
      : `${noDifference} between routed turns and those at ${effort}, ${over}.`,
    found && first && `${noDifference}.`,
    first && whatIsNeeded(first, comparison[first]),
    unpriced && "No turn has a known cost.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** `-22%` for a ratio of 0.78. */
export function signedChange(ratio: number | null): string {
  const rounded = ratio === null ? null : Math.round(100 * (ratio - 1));
  return rounded === null ? "–" : `${rounded > 0 ? "+" : ""}${whole(rounded || 0)}%`;
}

function ratioTable(comparison: ComparisonFigures): ReportTable {
  return {
    head: ["Typical turn", "Routed", `At ${comparison.effort}`, "Change", "95% interval"],
    rows: TURN_MEASURES.map((name) => {
      const { label, format } = TURN_MEASURE_DISPLAY[name];
      const { typical, ratio, low, high } = comparison[name];
      const interval = low === null ? "too few turns" : `${signedChange(low)} to ${signedChange(high)}`;
      return {
        label,
        share: 0,
        cells: [format(typical.routed), format(typical.fixed), signedChange(ratio), interval],
      };
    }),
  };
}

function totalsTable(comparison: ComparisonFigures): ReportTable {
  const { turns, cost, interruptedOrUndone } = comparison;
  const meanCost = (arm: ComparisonArm): number | null =>
    cost.total[arm] === null ? null : cost.total[arm] / cost.turns[arm];
  const highest = Math.max(...COMPARISON_ARMS.map((arm) => meanCost(arm) ?? 0));
  return {
    head: ["Totals", "Turns", "Cost", "Time", "Steps", "Interrupted or undone", "Mean cost"],
    rows: COMPARISON_ARMS.map((arm) => ({
      label: armLabel(arm, comparison),
      share: highest > 0 ? (meanCost(arm) ?? 0) / highest : 0,
      cells: [
        whole(turns[arm]),
        ...TURN_MEASURES.map((name) => TURN_MEASURE_DISPLAY[name].format(comparison[name].total[arm])),
        percentOf(interruptedOrUndone[arm], turns[arm]),
        dollars(meanCost(arm)),
      ],
    })),
  };
}

export function comparisonSection(comparison: ComparisonFigures): ReportSection {
  const { effort, conversations, steered, partlyPriced, otherEfforts } = comparison;
  const incomplete = partlyPriced.routed + partlyPriced.fixed;
  return section(
    `Routed against ${effort}`,
    [ratioTable(comparison), totalsTable(comparison)],
    [
      "A typical turn is the geometric mean. Rare long turns decide a bill, so read the totals too.",
      "The log cannot see the quality of the work. Interrupted or undone turns are only a hint of it.",
      conversations < FEW_CONVERSATIONS &&
        `These turns are from ${counted(conversations, "conversation")}. More conversations narrow the intervals most.`,
      steered > 0 && whatWasLeftOut(comparison),
      incomplete > 0 &&
        `Some cost is unknown in ${counted(incomplete, "turn")} (${whole(partlyPriced.routed)} routed): only the known part counts.`,
      ...Object.entries(otherEfforts).map(
        ([other, turns]) =>
          `The latest comparison is with ${effort}. Left out ${counted(turns, "turn")} compared with ${other}.`,
      ),
    ],
  );
}
