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
