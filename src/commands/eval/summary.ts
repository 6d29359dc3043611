import type { Attempt, Failure, Results } from "./results.ts";
import { type Difference, mean, pairedDifference } from "./statistics.ts";

export const MEASURES = ["solved", "steps", "input_tokens", "output_tokens", "cost", "seconds"] as const;
export type Measure = (typeof MEASURES)[number];

export interface ArmSummary {
  readonly arm: string;
  readonly attempts: number;
  readonly solves: number;
  readonly timed_out: number;
  readonly missing_usage: number;
  readonly with_fallbacks: number;
  /** Each task weighs the same, however many of its attempts have run. */
  readonly mean: Record<Measure, number | null>;
}

export interface Summary {
  readonly planned: number;
  readonly finished: number;
  readonly spent: number;
  readonly arms: readonly ArmSummary[];
  /** Each difference is `arm` less `against`. */
  readonly comparisons: readonly ({ arm: string; against: string } & Record<Measure, Difference>)[];
  readonly errors: readonly Failure[];
}

function byMeasure<T>(value: (measure: Measure) => T): Record<Measure, T> {
  return Object.fromEntries(MEASURES.map((measure) => [measure, value(measure)])) as Record<Measure, T>;
}

/** Repeats of one task are not independent, so each task gives one number. */
function taskMeans(attempts: readonly Attempt[], measure: Measure): Map<string, number> {
  const known = attempts.filter((attempt) => attempt[measure] !== null);
  const tasks = [...Map.groupBy(known, ({ task }) => task)];
  return new Map(tasks.map(([task, each]) => [task, mean(each.map((one) => Number(one[measure]))) ?? 0]));
}

function compare(ours: readonly Attempt[], theirs: readonly Attempt[], measure: Measure): Difference {
  const base = taskMeans(theirs, measure);
  return pairedDifference(
    [...taskMeans(ours, measure)].flatMap(([task, value]) => {
      const other = base.get(task);
      return other === undefined ? [] : value - other;
    }),
  );
}

export function summarize(arms: readonly string[], planned: number, results: Results): Summary {
  const all = results.attempts();
  const of = (arm: string): Attempt[] => all.filter((attempt) => attempt.arm === arm);
  return {
    planned,
    finished: all.length,
    spent: results.spent(),
    arms: arms.map((arm) => {
      const attempts = of(arm);
      const count = (flag: keyof Attempt): number => attempts.filter((attempt) => attempt[flag]).length;
      return {
        arm,
        attempts: attempts.length,
        solves: count("solved"),
        timed_out: count("timed_out"),
        missing_usage: count("missing_usage"),
        with_fallbacks: count("fallbacks"),
        mean: byMeasure((measure) => mean([...taskMeans(attempts, measure).values()])),
      };
    }),
    comparisons: arms.flatMap((arm, index) =>
      arms
        .slice(0, index)
        .map((against) => ({ arm, against, ...byMeasure((each) => compare(of(arm), of(against), each)) })),
    ),
    errors: results.errors(),
  };
}
