import { LRUCache } from "lru-cache";
import { addKnown } from "../shared/add-known.ts";
import {
  addCluster,
  addValue,
  type Cluster,
  type ClusteredDifference,
  clusteredDifference,
  emptyCluster,
  emptyClusterTotals,
  type Sample,
  sampleSizeToDetect,
} from "../shared/statistics.ts";
import { MAX_FOLLOWED } from "./aggregator.ts";
import type { ComparisonArm } from "./compared-turns.ts";

export type ByArm<T> = Record<ComparisonArm, T>;

/** The turns whose figure is at least `from`, and below the next bin's. */
export type HistogramBin = ByArm<number> & { readonly from: number };

/** One measure of a turn, such as its cost, in the two arms. */
export interface MeasureComparison {
  /** The routed arm's geometric mean divided by the fixed arm's. */
  readonly ratio: number | null;
  /** The ends of the ratio's 95% interval. `null` while there are too few turns or conversations. */
  readonly low: number | null;
  readonly high: number | null;
  /** The turns in which this measure is known and above zero. */
  readonly turns: ByArm<number>;
  /** The geometric mean. */
  readonly typical: ByArm<number | null>;
  readonly total: ByArm<number | null>;
  /** While no difference shows: how many more turns would show one of this size, such as 0.3 for 30% less. */
  readonly needed: { readonly moreTurns: number; readonly difference: number } | null;
  /** Without the empty bins. */
  readonly histogram: readonly HistogramBin[];
}

export interface MeasureComparer {
  add(conversation: string, arm: ComparisonArm, value: number | null): void;
  figures(): MeasureComparison;
}

/** Each bin of the histogram is this many times as high as the one before. */
export const BIN_FACTOR: number = 10 ** (1 / 5);

const DIFFERENCES_TO_DETECT = [0.3, 0.15, 0.1, 0.05, 0.02];
/** The standard deviation of the logarithm of a turn's cost in public coding sessions. */
const USUAL_DEVIATION = 1.1;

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

function geometricMean({ count, sum }: Sample): number | null {
  return count > 0 ? Math.exp(sum / count) : null;
}

/** Compares logarithms, since a few very long turns would otherwise decide the result by chance. */
export function createMeasureComparer(): MeasureComparer {
  const logarithms = emptyClusterTotals();
  const conversations = new LRUCache<string, Cluster>({
    max: MAX_FOLLOWED,
    dispose: (cluster) => addCluster(logarithms, cluster),
  });
  const total: ByArm<number | null> = { routed: null, fixed: null };
  const bins = new Map<number, HistogramBin>();

  function add(conversation: string, arm: ComparisonArm, value: number | null): void {
    if (!value) return;
    total[arm] = addKnown(total[arm], value);
    const cluster = conversations.get(conversation) ?? emptyCluster();
    conversations.set(conversation, cluster);
    addValue(cluster[arm === "routed" ? 0 : 1], Math.log(value));

    const index = Math.floor(Math.log(value) / Math.log(BIN_FACTOR));
    const bin = bins.get(index) ?? { from: BIN_FACTOR ** index, routed: 0, fixed: 0 };
    bins.set(index, bin);
    bin[arm]++;
  }

  function figures(): MeasureComparison {
    conversations.clear();
    const [routed, fixed] = logarithms.groups;
    const typical = { routed: geometricMean(routed), fixed: geometricMean(fixed) };
    const found = clusteredDifference(logarithms);
    const [low = null, high = null] = found?.interval.map(Math.exp) ?? [];
    return {
      ratio: typical.routed && typical.fixed ? typical.routed / typical.fixed : null,
      low,
      high,
      turns: { routed: routed.count, fixed: fixed.count },
      typical,
      total,
      needed: turnsNeeded(routed.count + fixed.count, found),
      histogram: [...bins.values()].sort((a, b) => a.from - b.from),
    };
  }

  return { add, figures };
}
