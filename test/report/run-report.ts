import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { vi } from "vitest";
import { reportCommand } from "../../src/commands/report/command.ts";
import { scratch } from "../support/scratch.ts";
import { jsonLines, record } from "./demo-log.ts";

/** Runs the command in this process. A refusal rejects. */
export async function runReport(...args) {
  const output = { stdout: "", stderr: "" };
  const spies = [
    vi.spyOn(console, "log").mockImplementation((text) => (output.stdout += `${text}\n`)),
    vi.spyOn(process.stderr, "write").mockImplementation((text) => (output.stderr += text)),
  ];
  try {
    await reportCommand.parseAsync(args, { from: "user" });
    return output;
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

/** A log with this text, or with one line for each set of changes to the sample record. */
export function logOf(lines) {
  const path = join(scratch(), "log");
  writeFileSync(path, typeof lines === "string" ? lines : jsonLines(lines.map(record)));
  return path;
}

export const summarise = async (lines, ...flags) =>
  JSON.parse((await runReport(logOf(lines), "--json", ...flags)).stdout);

export const textOf = async (lines, ...flags) =>
  stripVTControlCharacters((await runReport(logOf(lines), ...flags)).stdout);

/** So many minutes after the sample record's time. */
export const at = (minutes) => new Date(Date.parse(record().ts) + 60_000 * minutes).toISOString();

export const times = (count, line) => Array(count).fill(line);
