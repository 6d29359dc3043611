import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { errorLabel, UserFacingError } from "../../errors.ts";
import { readText } from "../../settings/files.ts";
import { type Fields, parseFields } from "../../values.ts";

const amount = z.number().nonnegative().nullable();
/** What one attempt used. A total is `null` until some request reports that figure. */
const usageSchema = z.object({
  steps: z.number(),
  input_tokens: amount,
  output_tokens: amount,
  cost: amount,
  missing_usage: z.boolean(),
  fallbacks: z.number(),
});
const attemptId = { task: z.string(), arm: z.string(), repeat: z.number() };
const attempt = usageSchema.extend({
  event: z.literal("attempt"),
  ...attemptId,
  solved: z.boolean(),
  timed_out: z.boolean(),
  seconds: z.number(),
});
const failure = z.object({ event: z.literal("error"), ...attemptId, error: z.string() });
const lineSchema = z.discriminatedUnion("event", [
  z.object({ event: z.literal("run"), definition: z.record(z.string(), z.unknown()) }),
  // Written while an attempt runs, so that one which never ends still counts against the cap.
  z.object({ event: z.literal("spent"), dollars: z.number().nonnegative() }),
  attempt,
  failure,
]);

export type EvalUsage = z.infer<typeof usageSchema>;
export type EvalAttempt = z.infer<typeof attempt>;
export type EvalFailure = z.infer<typeof failure>;
type ResultsLine = z.infer<typeof lineSchema>;

export interface ResultsFile {
  attempts(): EvalAttempt[];
  /** The latest error of each attempt that has not since been retried with success. */
  errors(): EvalFailure[];
  spent(): number;
  /** Makes sure that the file can be written, before any money is spent. */
  begin(): void;
  add(line: ResultsLine): void;
}

export function attemptKey({ task, arm, repeat }: Pick<EvalAttempt, keyof typeof attemptId>): string {
  return JSON.stringify([task, arm, repeat]);
}

/** Skips what is not a valid line, since a run that was killed may have left half of one. */
function parseResults(text: string): ResultsLine[] {
  // Trimming also drops a byte order mark.
  return text.split("\n").flatMap((line) => lineSchema.safeParse(parseFields(line.trim())).data ?? []);
}

function assertSameRun(path: string, first: ResultsLine | undefined, definition: Fields): void {
  if (first?.event !== "run")
    throw new UserFacingError(
      "invalid_results",
      `${path} holds something else. Name another file with --results.`,
    );
  const changed = Object.entries(JSON.parse(JSON.stringify(definition)))
    .filter(([name, value]) => !isDeepStrictEqual(first.definition[name], value))
    .map(([name]) => name);
  if (changed.length === 0) return;
  throw new UserFacingError(
    "run_changed",
    `${path} holds a run that differs in its ${changed.join(", ")}. Restore that, or start anew with another --results file.`,
  );
}

/** The run's record, which is only ever appended to. Nothing is written before `begin`. */
export function openResults(path: string, definition: Fields): ResultsFile {
  const text = readText(path, "invalid_results");
  const lines = parseResults(text);
  if (text.trim()) assertSameRun(path, lines[0], definition);

  function append(more: string): void {
    try {
      mkdirSync(dirname(path), { recursive: true });
      appendFileSync(path, more);
    } catch (error) {
      throw new UserFacingError("invalid_results", `${path} cannot be written (${errorLabel(error)}).`);
    }
  }

  const results: ResultsFile = {
    attempts: () => lines.filter((each) => each.event === "attempt"),
    errors() {
      const unresolved = new Map(
        lines.filter((each) => each.event === "error").map((each) => [attemptKey(each), each]),
      );
      for (const each of results.attempts()) unresolved.delete(attemptKey(each));
      return [...unresolved.values()];
    },
    spent: () => lines.reduce((sum, each) => sum + (each.event === "spent" ? each.dollars : 0), 0),
    begin() {
      append(text && !text.endsWith("\n") ? "\n" : "");
      if (lines.length === 0) results.add({ event: "run", definition });
    },
    add(each) {
      lines.push(each);
      append(`${JSON.stringify(each)}\n`);
    },
  };
  return results;
}
