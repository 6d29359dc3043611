import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { errorLabel, UserFacingError } from "../../errors.ts";
import { readText } from "../../settings/text-file.ts";
import type { Fields } from "../../values.ts";
import { parseLines } from "./lines.ts";
import { usage } from "./usage.ts";

const slot = { task: z.string(), arm: z.string(), repeat: z.number() };
const attempt = usage.extend({
  event: z.literal("attempt"),
  ...slot,
  solved: z.boolean(),
  timed_out: z.boolean(),
  seconds: z.number(),
});
const failure = z.object({ event: z.literal("error"), ...slot, error: z.string() });
const line = z.discriminatedUnion("event", [
  z.object({ event: z.literal("run"), definition: z.record(z.string(), z.unknown()) }),
  // Written while an attempt runs, so that one which never ends still counts against the cap.
  z.object({ event: z.literal("spent"), dollars: z.number().nonnegative() }),
  attempt,
  failure,
]);

export type Attempt = z.infer<typeof attempt>;
export type Failure = z.infer<typeof failure>;
type Line = z.infer<typeof line>;

export interface Results {
  attempts(): Attempt[];
  /** The latest error of each attempt that has yet to run properly. */
  errors(): Failure[];
  spent(): number;
  /** Makes sure that the file can be written, before any money is spent. */
  begin(): void;
  add(line: Line): void;
}

export function slotKey({ task, arm, repeat }: Pick<Attempt, keyof typeof slot>): string {
  return JSON.stringify([task, arm, repeat]);
}

function checkSameRun(path: string, first: Line | undefined, definition: Fields): void {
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
export function openResults(path: string, definition: Fields): Results {
  const text = readText(path, "invalid_results");
  const lines = parseLines(text, line);
  if (text.trim()) checkSameRun(path, lines[0], definition);

  function append(more: string): void {
    try {
      mkdirSync(dirname(path), { recursive: true });
      appendFileSync(path, more);
    } catch (error) {
      throw new UserFacingError("invalid_results", `${path} cannot be written (${errorLabel(error)}).`);
    }
  }

  const results: Results = {
    attempts: () => lines.filter((each) => each.event === "attempt"),
    errors() {
      const open = new Map(
        lines.filter((each) => each.event === "error").map((each) => [slotKey(each), each]),
      );
      for (const each of results.attempts()) open.delete(slotKey(each));
      return [...open.values()];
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
