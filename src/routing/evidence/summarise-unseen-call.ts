import { failureIn } from "./detect-failure.ts";
import type { FinishedCall } from "./recent-calls.ts";

/** A line break, also as JSON writes it, the edge of a JSON string, and the cut in an excerpt. */
const LINE_END = /[\r\n]|\\+[rn]|", ?"|"(?:output|stdout|stderr)": ?"| \[…\] /;
const MAX_LINES = 4;
const MAX_LINE_CHARS = 160;

/**
 * What is sent for a result whose call only the provider holds. That call may have been `cat .env`, so of the
 * masked `excerpt` only reports of a failure are kept. A file may end without a line break, as in
 * `A=hunter2cat: b: Permission denied`, so what precedes a report on its line is left out too.
 */
export function summariseUnseenCall({ outputChars, failed }: FinishedCall, excerpt: string): string {
  if (outputChars === 0) return "";
  const reports = failed ? excerpt.split(LINE_END).flatMap((line) => failureIn(line) ?? []) : [];
  const lastReports = [...new Set(reports)].slice(-MAX_LINES);
  return [
    `[${outputChars} characters of output, not shown]`,
    ...lastReports.map((report) => [...report].slice(0, MAX_LINE_CHARS).join("")),
  ].join("\n");
}
