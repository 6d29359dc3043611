export interface PairedDifference {
  readonly tasks: number;
  readonly mean: number | null;
  /** The 95% interval, where the differences have a spread to take it from. */
  readonly interval: readonly [low: number, high: number] | null;
  readonly verdict: "higher" | "lower" | "no detectable difference" | "too few tasks";
}

const CONFIDENCE = 0.95;

export function mean(values: readonly number[]): number | null {
  return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : null;
}

/** P(|T| ≤ √df · tan(angle)) for Student's t, which is a finite series for whole degrees of freedom. */
function centralProbability(angle: number, df: number): number {
  const odd = df % 2 === 1;
  let term = odd ? Math.cos(angle) : 1;
  let sum = 0;
  for (let power = odd ? 1 : 0; power <= df - 2; power += 2) {
    sum += term;
    term *= (Math.cos(angle) ** 2 * (power + 1)) / (power + 2);
  }
  return odd ? (2 / Math.PI) * (angle + Math.sin(angle) * sum) : Math.sin(angle) * sum;
}

export function criticalT(df: number): number {
  let [low, high] = [0, Math.PI / 2];
  while (high - low > 1e-12) {
    const middle = (low + high) / 2;
    if (centralProbability(middle, df) < CONFIDENCE) low = middle;
    else high = middle;
  }
  return Math.sqrt(df) * Math.tan(low);
}

/** The paired t interval, given one difference for each task. */
export function pairedDifference(differences: readonly number[]): PairedDifference {
  const tasks = differences.length;
  const centre = mean(differences);
  if (centre === null || tasks < 2) return { tasks, mean: centre, interval: null, verdict: "too few tasks" };
  const direction = centre > 0 ? "higher" : "lower";
  const deviation = Math.sqrt(differences.reduce((sum, each) => sum + (each - centre) ** 2, 0) / (tasks - 1));
  const rounding = 1e-9 * Math.max(1, Math.abs(centre));

  // With no variance the interval has no width, so two tasks that happen to agree would look certain.
  // A sign test decides instead.
  if (deviation < rounding) {
    const significant = Math.abs(centre) > rounding && 2 * 0.5 ** tasks < 1 - CONFIDENCE;
    return {
      tasks,
      mean: centre,
      interval: null,
      verdict: significant ? direction : "no detectable difference",
    };
  }
  const margin = (criticalT(tasks - 1) * deviation) / Math.sqrt(tasks);
  const verdict = Math.abs(centre) > margin ? direction : "no detectable difference";
  return { tasks, mean: centre, interval: [centre - margin, centre + margin], verdict };
}

export interface Sample {
  count: number;
  sum: number;
  sumOfSquares: number;
}

/** The values of two groups that come from one source, such as one conversation's turns in each arm. */
export type Cluster = readonly [first: Sample, second: Sample];

/**
 * All that `clusteredDifference` needs to know of any number of clusters, in a fixed size. `products` sums, over
 * the clusters, the product of every two of: the first group's sum and count, and the second's sum and count.
 */
export interface ClusterTotals {
  clusters: number;
  readonly groups: Cluster;
  products: readonly number[];
}

export interface ClusteredDifference {
  /** The first group's mean minus the second's. */
  readonly mean: number;
  readonly standardError: number;
  /** The 95% interval. */
  readonly interval: readonly [low: number, high: number];
}

/** With fewer, a group's spread is too uncertain: a few equal values would give an interval of no width. */
const MIN_GROUP_SIZE = 5;
/** Beyond this, t hardly changes, while the time to compute it keeps growing. */
const MAX_DF = 1000;
/** 1.96 for 95% confidence, plus 0.84 for finding a real difference four times in five. */
const STANDARD_ERRORS_TO_DETECT = 2.8;

export function emptyCluster(): Cluster {
  return [
    { count: 0, sum: 0, sumOfSquares: 0 },
    { count: 0, sum: 0, sumOfSquares: 0 },
  ];
}

export function emptyClusterTotals(): ClusterTotals {
  return { clusters: 0, groups: emptyCluster(), products: [] };
}

export function addValue(sample: Sample, value: number): void {
  addSample(sample, { count: 1, sum: value, sumOfSquares: value ** 2 });
}

function addSample(total: Sample, part: Sample): void {
  total.count += part.count;
  total.sum += part.sum;
  total.sumOfSquares += part.sumOfSquares;
}

function pairwiseProducts(values: readonly number[]): number[] {
  return values.flatMap((a) => values.map((b) => a * b));
}

export function addCluster(totals: ClusterTotals, [first, second]: Cluster): void {
  if (first.count + second.count === 0) return;
  totals.clusters++;
  addSample(totals.groups[0], first);
  addSample(totals.groups[1], second);
  totals.products = pairwiseProducts([first.sum, first.count, second.sum, second.count]).map(
    (product, index) => product + (totals.products[index] ?? 0),
  );
}

function varianceOfMean({ count, sum, sumOfSquares }: Sample): number {
  return (sumOfSquares - sum ** 2 / count) / (count - 1) / count;
}

/** The difference of two groups' means, with a cluster-robust interval. `null` if there are too few values. */
export function clusteredDifference({
  clusters,
  groups,
  products,
}: ClusterTotals): ClusteredDifference | null {
  const [first, second] = groups;
  if (clusters < 2 || Math.min(first.count, second.count) < MIN_GROUP_SIZE) return null;
  const [firstMean, secondMean] = [first.sum / first.count, second.sum / second.count];

  // A cluster moves the difference by (sum − count × mean) / total count for the first group, less the same for
  // the second. The variance adds up the squares of those moves, which multiply out into `products`.
  const weights = [1 / first.count, -firstMean / first.count, -1 / second.count, secondMean / second.count];
  const squaredMoves = pairwiseProducts(weights).reduce(
    (sum, weight, index) => sum + weight * (products[index] ?? 0),
    0,
  );
  const clustered = (squaredMoves * clusters) / (clusters - 1);
  // A cluster that holds most of the values sets the means itself, so it seems to move nothing. The variance of
  // independent values is therefore the least that is believed.
  const independent = varianceOfMean(first) + varianceOfMean(second);
  const standardError = Math.sqrt(Math.max(clustered, independent, 0));

  const df = Math.min(clusters - 1, first.count + second.count - 2, MAX_DF);
  // Equal values differ by rounding once they are summed, and that must not count as a difference.
  const margin = Math.max(criticalT(df) * standardError, 1e-9);
  const centre = firstMean - secondMean;
  return { mean: centre, standardError, interval: [centre - margin, centre + margin] };
}

/**
 * How many values, in two equal groups together, show a real `difference` four times in five.
 * `deviation` is the standard deviation of one value.
 */
export function sampleSizeToDetect(difference: number, deviation: number): number {
  return Math.ceil(((2 * STANDARD_ERRORS_TO_DETECT * deviation) / difference) ** 2);
}
