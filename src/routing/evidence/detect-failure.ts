/** How tools and hosts open a report of their own failure. */
const OPENINGS =
  /^\s*(?:\{\s*"error"\s*:\s*["{]|(?:\w*error|fatal)\b[^\n]{0,12}:|script failed|file not found|unsupported call|apply_patch verification failed|tool execution aborted)/i;

const EXIT_CODE = /\b(?:exited with (?:exit )?code|exit[ _]code\\?"?:?)\s*(-?\d+)/i;

/** Summaries of test runners and compilers, for hosts that show no exit code. */
const SUMMARIES =
  /\b[1-9]\d* (?:failed|failing)\b|^(?:FAIL(?:ED)?\b|not ok \d|Traceback \(most recent|npm (?:ERR!|error) |[#ℹ] fail [1-9])|\berror TS\d+:|: command not found$/m;

/** Tools that show text and run nothing, so that talk of failure in their output is only talk. */
const READERS = /^(?:read|read_file|grep|glob|list|ls|web_?fetch|web_?search|todo\w+|skill)$/i;

/** Failures show at the start or the end, and an output may be megabytes long. */
const REACH = 1000;

/** `tool`: the tool reports its own failure. `command`: whatever it ran does. */
export type Symptom = "tool" | "command";

/** How an output reads as a failure, if it does. Wires rarely carry a flag for it. */
export function symptomIn(output: string): Symptom | undefined {
  const ends = output.length > 2 * REACH ? `${output.slice(0, REACH)}\n${output.slice(-REACH)}` : output;
  if (OPENINGS.test(ends)) return "tool";
  return Number(EXIT_CODE.exec(ends)?.[1] ?? 0) !== 0 || SUMMARIES.test(ends) ? "command" : undefined;
}

export function showsFailure(symptom: Symptom | undefined, tool: string): boolean {
  return symptom === "tool" || (symptom === "command" && !READERS.test(tool));
}
