// Each line of the file is a step with its `calls`. A call has `name`, `arguments`, `exit`, and an `output` that
// states the exit code in `<returncode>`.
import { describeCall } from "../../src/routing/evidence/describe-call.ts";
import { describeOutput, hasFailed } from "../../src/routing/evidence/detect-failure.ts";
import { percent, shareOf, table } from "./figures.ts";
import { readLines } from "./read-lines.ts";

const EXIT_CODE = /<returncode>.*?<\/returncode>\n?/;
const TAGS = /<\/?output>\n?/g;

/** Scores failure detection against the exit codes of recorded shell calls. */
export function outputs(path) {
  const printed = readLines(path, "calls")
    .flatMap((step) => step.calls)
    .filter((call) => typeof call.exit === "number" && call.output)
    .map((call) => ({ ...call, bare: call.output.replace(EXIT_CODE, "").replace(TAGS, "") }))
    .filter((call) => call.bare.trim() !== "");

  const row = (title, field) => {
    const detected = (call) =>
      hasFailed(describeCall(call.name, call.arguments), describeOutput(call[field]));
    const failed = (call) => call.exit !== 0;
    return [
      title,
      percent(shareOf(printed.filter(failed), detected)),
      percent(shareOf(printed.filter(detected), failed)),
    ];
  };
  table(`Failure detection, on ${printed.length} calls that printed anything`, [
    ["Exit code", "Recall", "Precision"],
    row("Hidden", "bare"),
    row("Shown", "output"),
  ]);
}
