import { type Effort, isEffort } from "../../routing/effort.ts";
import { ranWithoutUpdates } from "../shared/log-figures.ts";
import {
  addCluster,
  addValue,
  type ClusteredDifference,
  type ClusterTotals,
  clusteredDifference,
  emptyCluster,
  emptyClusterTotals,
  sampleSizeToDetect,
} from "../shared/statistics.ts";
import {
  byLabel,
  countOf,
  type Entries,
  type LabelCounts,
  type ReportEntry,
  type ReportSelection,
  sumOf,
} from "./entries.ts";

export const COMPARISON_ARMS = ["routed", "fixed"] as const;
export type ComparisonArm = (typeof COMPARISON_ARMS)[number];
type ByArm<T> = Record<ComparisonArm, T>;

/** The ends of a 95% interval. `null` while there are too few turns or conversations. */
type IntervalEnds = Record<"low" | "high", number | null>;

/** One measure of a turn, such as its cost, in the two arms. */
export interface MeasureComparison extends IntervalEnds {
  /** The routed arm's geometric mean divided by the fixed arm's. The interval is for this. */
  readonly ratio: number | null;
  /** The turns in which this measure is known and above zero. */
  readonly turns: ByArm<number>;
  /** The geometric mean. */
  readonly typical: ByArm<number | null>;
  readonly total: ByArm<number | null>;
  /** While no difference shows: how many more turns would show one of this size, such as 0.3 for 30% less. */
  readonly needed: { readonly moreTurns: number; readonly difference: number } | null;
  /** The turns whose figure is at least `from`, and below the next bin's. Empty bins are left out. */
  readonly histogram: readonly (ByArm<number> & { readonly from: number })[];
}

export type TurnMeasure = "cost" | "time" | "steps" | "inputTokens" | "outputTokens";

/** Routed turns against those at one fixed effort. Cost is in dollars, and time in milliseconds. */
export interface ComparisonFigures extends Record<TurnMeasure, MeasureComparison> {
  readonly effort: Effort;
  readonly turns: ByArm<number>;
  readonly conversations: number;
  /** Turns that are left out, because some step ran outside the arm that was drawn. */
  readonly steered: number;
  /** Those of them whose upstream took no updates, and those that ran under `saveQuotaAt`. */
  readonly withoutUpdates: number;
  readonly savingQuota: number;
  /** Turns that are left out because they were compared with another effort, by that effort. */
  readonly otherEfforts: LabelCounts;
  readonly interruptedOrUndone: ByArm<number>;
  /** For the share of routed turns that were interrupted or undone, minus that of the fixed ones. */
  readonly interruptedDifference: IntervalEnds;
  /** Turns in which some step's cost is unknown. */
  readonly partlyPriced: ByArm<number>;
}

interface DrawnTurn {
  readonly conversation: string;
  /** Absent if any of its steps ran outside the arm that was drawn. */
  readonly arm: ComparisonArm | undefined;
}

/** One turn under `compareWith`, with its subagents and retries. */
interface ComparedTurn extends DrawnTurn {
  readonly steps: Entries;
  interruptedOrUndone: boolean;
}

/** Each bin of the histogram is this many times as high as the one before. */
export const BIN_FACTOR: number = 10 ** (1 / 5);

const DIFFERENCES_TO_DETECT = [0.3, 0.15, 0.1, 0.05, 0.02];
/** The standard deviation of the logarithm of a turn's cost in public coding sessions. */
const USUAL_DEVIATION = 1.1;

/** The comparison with the effort that `compareWith` named last, or `null` if the log holds none. */
export function comparisonFigures({
  requests,
  context,
  isSelected,
}: ReportSelection): ComparisonFigures | null {
  const isDrawn = (entry: ReportEntry): boolean =>
    entry.compared_turn !== null && isEffort(entry.compare_with);
  const effort = requests.findLast(isDrawn)?.compare_with;
  if (!isEffort(effort)) return null;
  const all = comparedTurns(context.filter((entry) => isDrawn(entry) && entry.compare_with === effort))
    .map((turn) => ({ ...turn, steps: turn.steps.filter(isSelected) }))
    .filter(({ steps }) => steps.length > 0);
  const turns = all.filter(({ arm }) => arm);
  const leftOut = all.filter(({ arm }) => !arm).map(({ steps }) => steps);
  const withUpdates = leftOut.filter((steps) => !steps.some(ranWithoutUpdates));
  const steps = compareMeasure(turns, () => 1);
  return {
    effort,
    turns: steps.turns,
    conversations: new Set(turns.map(({ conversation }) => conversation)).size,
    steered: leftOut.length,
    withoutUpdates: leftOut.length - withUpdates.length,
    savingQuota: countOf(withUpdates, (steps) => steps.some(({ reason }) => reason === "saving_quota")),
    otherEfforts: byLabel(
      requests.filter((entry) => isDrawn(entry) && entry.compare_with !== effort),
      (entry) => entry.compare_with,
      (group) => new Set(group.map((entry) => entry.compared_turn)).size,
    ),
    interruptedOrUndone: countByArm(turns.filter((turn) => turn.interruptedOrUndone)),
    interruptedDifference: steps.low === null ? { low: null, high: null } : compareInterruptions(turns),
    partlyPriced: countByArm(turns.filter((turn) => turn.steps.some(({ costUsd }) => costUsd === null))),
    cost: compareMeasure(turns, (step) => step.costUsd),
    time: compareMeasure(turns, (step) => step.duration_ms),
    steps,
    inputTokens: compareMeasure(turns, (step) => step.input_tokens),
    outputTokens: compareMeasure(turns, (step) => step.output_tokens),
  };
}

export function showsDifference({ low, high }: IntervalEnds, noDifference = 1): boolean {
  return low !== null && high !== null && (low > noDifference || high < noDifference);
}

function comparedTurns(entries: Entries): ComparedTurn[] {
  const latest = new Map<string, ComparedTurn>();
  return [...Map.groupBy(entries, (entry) => entry.compared_turn ?? "")].map(([id, steps]) => {
    // The id is `<conversation>.<turn>`.
    const [conversation = id] = id.split(".", 1);
    const arm = COMPARISON_ARMS.find((each) => steps.every((step) => step.arm === each));
    const interruptedOrUndone = steps.some(({ outcome }) => outcome === "cancelled");
    const turn = { conversation, arm, steps, interruptedOrUndone };
    const previous = latest.get(conversation);
    const undoes = steps[0]?.trigger === "prompt" && steps[0].lineage_status === "branched";
    if (previous && undoes) previous.interruptedOrUndone = true;
    latest.set(conversation, turn);
    return turn;
  });
}

function byArm<T>(figureOf: (arm: ComparisonArm, index: 0 | 1) => T): ByArm<T> {
  return { routed: figureOf("routed", 0), fixed: figureOf("fixed", 1) };
}

function countByArm(turns: readonly DrawnTurn[]): ByArm<number> {
  return byArm((arm) => countOf(turns, (turn) => turn.arm === arm));
}

/** The turns of one conversation are alike, so they count as one cluster. */
function clustersOf<Turn extends DrawnTurn>(
  turns: readonly Turn[],
  measure: (turn: Turn) => number,
): ClusterTotals {
  const totals = emptyClusterTotals();
  for (const conversation of Map.groupBy(turns, (turn) => turn.conversation).values()) {
    const cluster = emptyCluster();
    for (const turn of conversation) addValue(cluster[turn.arm === "routed" ? 0 : 1], measure(turn));
    addCluster(totals, cluster);
  }
  return totals;
}

function compareInterruptions(turns: readonly ComparedTurn[]): IntervalEnds {
  const totals = clustersOf(turns, (turn) => Number(turn.interruptedOrUndone));
  // An arm with no interruption would seem certain to have none. One more turn of each kind mends that (Agresti–Caffo).
  for (const group of totals.groups) for (const value of [0, 1]) addValue(group, value);
  const [low = null, high = null] = clusteredDifference(totals)?.interval ?? [];
  return { low, high };
}

/** Compares logarithms, since a few very long turns would otherwise decide the result by chance. */
function compareMeasure(
  all: readonly ComparedTurn[],
  partOf: (step: ReportEntry) => number | null,
): MeasureComparison {
  const turns = all
    .map(({ conversation, arm, steps }) => ({ conversation, arm, value: sumOf(steps, partOf) ?? 0 }))
    .filter(({ value }) => value > 0);
  const logarithms = clustersOf(turns, ({ value }) => Math.log(value));
  const found = clusteredDifference(logarithms);
  const [low = null, high = null] = found?.interval.map(Math.exp) ?? [];
  const typical = byArm((_, index) => {
    const { count, sum } = logarithms.groups[index];
    return count > 0 ? Math.exp(sum / count) : null;
  });
  const bins = Map.groupBy(turns, ({ value }) => Math.floor(Math.log(value) / Math.log(BIN_FACTOR)));
  return {
    ratio: typical.routed && typical.fixed ? typical.routed / typical.fixed : null,
    low,
    high,
    turns: countByArm(turns),
    typical,
    total: byArm((arm) => sumOf(turns, (turn) => (turn.arm === arm ? turn.value : null))),
    needed: turnsNeeded(turns.length, found),
    histogram: [...bins]
      .map(([index, bin]) => ({ from: BIN_FACTOR ** index, ...countByArm(bin) }))
      .sort((a, b) => a.from - b.from),
  };
}

/** For the largest difference that these turns have neither ruled out nor been enough to show. */
function turnsNeeded(turns: number, found: ClusteredDifference | null): MeasureComparison["needed"] {
  const [low, high] = found?.interval ?? [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY];
  if (low > 0 || high < 0) return null;
  // In two equal arms, the standard error is twice the deviation over the root of the number of turns.
  const deviation = found ? (found.standardError * Math.sqrt(turns)) / 2 : USUAL_DEVIATION;
  for (const difference of DIFFERENCES_TO_DETECT) {
    const logDifference = -Math.log(1 - difference);
    const moreTurns = sampleSizeToDetect(logDifference, deviation) - turns;
    if (moreTurns > 0 && logDifference < Math.max(-low, high)) return { moreTurns, difference };
  }
  return null;
}
