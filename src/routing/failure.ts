/** How tools and hosts open a report of their own failure. */
const OPENINGS =
  /^\s*(?:\{\s*"error"\s*:\s*["{]|(?:\w*error|fatal)\b[^\n]{0,12}:|script failed|file not found|unsupported call|apply_patch verification failed|tool execution aborted)/i;

const EXIT_CODE = /\b(?:exited with (?:exit )?code|exit[ _]code\\?"?:?)\s*(-?\d+)/i;

/** Summaries of test runners and compilers, for hosts that show no exit code. */
const SUMMARIES =
  /\b[1-9]\d* (?:failed|failing)\b|^(?:FAIL(?:ED)?\b|not ok \d|Traceback \(most recent|npm (?:ERR!|error) |[#ℹ] fail [1-9])|\berror TS\d+:|: command not found$/m;

/** Failures show at the start or the end, and an output may be megabytes long. */
const REACH = 1000;

/** Whether a tool's output reads as a failure. Wires rarely carry a flag for it. */
export function looksFailed(output: string): boolean {
  const ends = output.length > 2 * REACH ? `${output.slice(0, REACH)}\n${output.slice(-REACH)}` : output;
  return OPENINGS.test(ends) || Number(EXIT_CODE.exec(ends)?.[1] ?? 0) !== 0 || SUMMARIES.test(ends);
}
