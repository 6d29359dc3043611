import { mean, type PairedDifference, pairedDifference } from "../shared/statistics.ts";
import type { EvalAttempt, EvalFailure, ResultsFile } from "./results-file.ts";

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

export interface EvalSummary {
  readonly planned: number;
  readonly finished: number;
  readonly spent: number;
  readonly arms: readonly ArmSummary[];
  /** Each difference is `arm` minus `against`. */
  readonly comparisons: readonly ({ arm: string; against: string } & Record<Measure, PairedDifference>)[];
  readonly errors: readonly EvalFailure[];
}

function byMeasure<T>(value: (measure: Measure) => T): Record<Measure, T> {
  return Object.fromEntries(MEASURES.map((measure) => [measure, value(measure)])) as Record<Measure, T>;
}

/** Repeats of one task are not independent, so each task gives one number. */
function taskMeans(attempts: readonly EvalAttempt[], measure: Measure): Map<string, number> {
  const known = attempts.filter((attempt) => attempt[measure] !== null);
  const tasks = [...Map.groupBy(known, ({ task }) => task)];
  return new Map(tasks.map(([task, each]) => [task, mean(each.map((one) => Number(one[measure]))) ?? 0]));
}

function compare(
  arm: readonly EvalAttempt[],
  baseline: readonly EvalAttempt[],
  measure: Measure,
): PairedDifference {
  const base = taskMeans(baseline, measure);
  return pairedDifference(
    [...taskMeans(arm, measure)].flatMap(([task, value]) => {
      const other = base.get(task);
      return other === undefined ? [] : value - other;
    }),
  );
}

export function summarize(arms: readonly string[], planned: number, results: ResultsFile): EvalSummary {
  const all = results.attempts();
  const attemptsOf = (arm: string): EvalAttempt[] => all.filter((attempt) => attempt.arm === arm);
  return {
    planned,
    finished: all.length,
    spent: results.spent(),
    arms: arms.map((arm) => {
      const attempts = attemptsOf(arm);
      const count = (flag: keyof EvalAttempt): number => attempts.filter((attempt) => attempt[flag]).length;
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
      arms.slice(0, index).map((against) => ({
        arm,
        against,
        ...byMeasure((each) => compare(attemptsOf(arm), attemptsOf(against), each)),
      })),
    ),
    errors: results.errors(),
  };
}
