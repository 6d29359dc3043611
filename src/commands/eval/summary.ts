import { counted, dollars, duration, percent, tableLines, whole } from "../../format.ts";
import { mean, type PairedDifference, pairedDifference } from "../shared/statistics.ts";
import type { EvalAttempt, EvalFailure, ResultsFile } from "./results-file.ts";

type Measure = "solved" | "steps" | "input_tokens" | "output_tokens" | "cost" | "seconds";
type Formatter = (value: number) => string;

const MEASURE_DISPLAY: Readonly<Record<Measure, readonly [label: string, format: Formatter]>> = {
  solved: ["Solved", percent],
  steps: ["Steps", (value) => value.toFixed(1)],
  input_tokens: ["Input tokens", whole],
  output_tokens: ["Output tokens", whole],
  cost: ["Cost", dollars],
  seconds: ["Wall time", (seconds) => duration(1000 * seconds)],
};
const MEASURES = Object.keys(MEASURE_DISPLAY) as Measure[];

interface ArmSummary {
  readonly arm: string;
  readonly attempts: number;
  readonly solves: number;
  readonly timed_out: number;
  readonly missing_usage: number;
  readonly with_fallbacks: number;
  /** Each task weighs the same, however many of its attempts have run. */
  readonly mean: Record<Measure, number | null>;
}

interface EvalSummary {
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

function table(rows: readonly (readonly string[])[]): string {
  return tableLines(rows, "left").join("\n");
}

function differenceRow(measure: Measure, { tasks, mean, interval, verdict }: PairedDifference): string[] {
  const [label, format] = MEASURE_DISPLAY[measure];
  const signed: Formatter = (value) => `${value < 0 ? "-" : "+"}${format(Math.abs(value))}`;
  const range = interval?.map(signed).join(" to ") ?? (tasks > 1 ? "same on every task" : "none");
  return [`  ${label}`, mean === null ? "unknown" : signed(mean), range, `${tasks}`, verdict];
}

export function renderText({ planned, finished, spent, arms, comparisons, errors }: EvalSummary): string {
  const means = MEASURES.filter((measure) => measure !== "solved").map((measure) => {
    const [label, format] = MEASURE_DISPLAY[measure];
    return [label, ...arms.map(({ mean }) => (mean[measure] === null ? "unknown" : format(mean[measure])))];
  });
  const rowIfAny = (label: string, count: (arm: ArmSummary) => number): string[][] =>
    arms.some(count) ? [[label, ...arms.map(count).map(String)]] : [];
  const overview = table([
    ["", ...arms.map(({ arm }) => arm)],
    ["Solved", ...arms.map(({ solves, attempts }) => `${solves} of ${attempts}`)],
    ...means,
    ...rowIfAny("Attempts out of time", (arm) => arm.timed_out),
    ...rowIfAny("Attempts missing usage", (arm) => arm.missing_usage),
    ...rowIfAny("Attempts with fallbacks", (arm) => arm.with_fallbacks),
  ]);
  const differences = comparisons
    .filter(({ solved }) => solved.tasks > 1)
    .map((each) =>
      table([
        [`${each.arm} against ${each.against}`, "Difference", "95% interval", "Tasks"],
        ...MEASURES.map((measure) => differenceRow(measure, each[measure])),
      ]),
    );
  if (differences.length < comparisons.length)
    differences.push("Arms that share fewer than two tasks are not compared: too few tasks.");
  const failed = [...Map.groupBy(errors, ({ error }) => error)].map(([error, each]) => {
    const tasks = [...new Set(each.map(({ task }) => task))].join(", ");
    return `  ${error}: ${counted(each.length, "attempt")} at ${tasks}`;
  });
  return [
    `${finished} of ${planned} attempts finished, and ${dollars(spent)} was spent at list prices.`,
    ...(finished > 0 ? [`Means for one attempt:\n${overview}`, ...differences] : []),
    ...(arms.some((arm) => arm.missing_usage)
      ? ["Where usage is missing, tokens and cost are too low."]
      : []),
    ...(failed.length > 0 ? [`Errors, left out of the figures:\n${failed.join("\n")}`] : []),
  ].join("\n\n");
}
