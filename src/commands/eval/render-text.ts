import { dollars, duration, percent, tableLines, whole } from "../../format.ts";
import type { PairedDifference } from "../shared/statistics.ts";
import { type EvalSummary, MEASURES, type Measure } from "./summary.ts";

type Formatter = (value: number) => string;

const MEASURE_DISPLAY: Readonly<Record<Measure, readonly [label: string, format: Formatter]>> = {
  solved: ["Solved", percent],
  steps: ["Steps", (value) => value.toFixed(1)],
  input_tokens: ["Input tokens", whole],
  output_tokens: ["Output tokens", whole],
  cost: ["Cost", dollars],
  seconds: ["Wall time", (seconds) => duration(1000 * seconds)],
};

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
  const overview = table([
    ["", ...arms.map(({ arm }) => arm)],
    ["Solved", ...arms.map(({ solves, attempts }) => `${solves} of ${attempts}`)],
    ...means,
    ["Attempts out of time", ...arms.map((arm) => `${arm.timed_out}`)],
    ["Attempts missing usage", ...arms.map((arm) => `${arm.missing_usage}`)],
    ["Attempts with fallbacks", ...arms.map((arm) => `${arm.with_fallbacks}`)],
  ]);
  const differences = comparisons.map((each) =>
    table([
      [`${each.arm} against ${each.against}`, "Difference", "95% interval", "Tasks"],
      ...MEASURES.map((measure) => differenceRow(measure, each[measure])),
    ]),
  );
  const failed = errors.map(
    ({ task, arm, repeat, error }) => `  ${task}, ${arm}, repeat ${repeat}: ${error}`,
  );
  return [
    `${finished} of ${planned} attempts finished, and ${dollars(spent)} was spent at list prices.`,
    ...(finished > 0 ? [`Means for one attempt:\n${overview}`, ...differences] : []),
    ...(arms.some((arm) => arm.missing_usage)
      ? ["Where usage is missing, tokens and cost are too low."]
      : []),
    ...(failed.length > 0 ? [`Errors, left out of the figures:\n${failed.join("\n")}`] : []),
  ].join("\n\n");
}
