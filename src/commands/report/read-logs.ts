import type { BigIntStats } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { errorLabel, UserFacingError } from "../../errors.ts";
import { counted, whole } from "../../format.ts";
import { rotatedFiles } from "../../log/files.ts";
import { type LogEntry, type LogLine, readLines } from "../../log/reader.ts";
import { tell } from "../shared/terminal.ts";

export interface ReadLog {
  readonly entries: LogEntry[];
  /** Each subagent's parent, also from the lines before `--since`. */
  readonly parents: Map<string, string>;
  /** Blank lines are not counted. */
  readonly lines: Record<"read" | "damaged" | "other" | "filtered", number>;
  /** The identities of the files. */
  readonly files: Set<string>;
}

/** Rotation keeps 288 MiB, which is some 540,000 of the shortest lines that any release wrote. */
export const MAX_ENTRIES = 600_000;

/** The same for every name that leads to one file. */
export function identityOf({ dev, ino }: BigIntStats): string {
  return `${dev}:${ino}`;
}

/** Reads each log with its rotated files, none twice. Lines before `since` are dropped at once, and take no memory. */
export async function readLogs(
  paths: readonly string[],
  since: number | null,
  ifMissing: string,
): Promise<ReadLog> {
  const lines = { read: 0, damaged: 0, other: 0, filtered: 0 };
  const log: ReadLog = { entries: [], parents: new Map(), lines, files: new Set() };
  const opened: { path: string; handle: FileHandle }[] = [];
  try {
    // All are opened before any is read, so that a rotation meanwhile loses nothing.
    for (const named of paths) {
      const before = opened.length;
      for (const path of [...(await rotatedFiles(named).catch(() => [])), named]) {
        const handle = await open(path).catch((error: NodeJS.ErrnoException) => {
          if (error.code !== "ENOENT") throw unreadable(path, error);
        });
        if (handle) opened.push({ path, handle });
      }
      if (opened.length === before)
        throw new UserFacingError("no_log", `There is no log at ${named}. ${ifMissing}`);
    }
    for (const { path, handle } of opened) await readFile(log, path, handle, since);
  } finally {
    for (const { handle } of opened) await handle.close();
  }
  return log;
}

async function readFile(log: ReadLog, path: string, handle: FileHandle, since: number | null): Promise<void> {
  const stats = await handle.stat({ bigint: true });
  if (stats.isDirectory())
    throw new UserFacingError(
      "unreadable_log",
      `${path} is a folder. Name the log in it, such as decisions.jsonl.`,
    );
  if (log.files.has(identityOf(stats))) return;
  log.files.add(identityOf(stats));

  tell(`Reading ${path}`);
  const before = { ...log.lines };
  const stream = handle.createReadStream({ encoding: "utf8", autoClose: false });
  await readLines(stream, (line) => addLine(log, line, since)).catch((error: unknown) => {
    throw error === stream.errored ? unreadable(path, error) : error;
  });
  const damaged = log.lines.damaged - before.damaged;
  const isNoLog = damaged === log.lines.read - before.read;
  const advice = isNoLog ? " and no record. A log is uncompressed UTF-8, with one JSON object a line." : "";
  if (damaged > 0) tell(`  ${path} has ${counted(damaged, "damaged line")}${advice}`);
}

function addLine({ entries, parents, lines }: ReadLog, line: LogLine, since: number | null): void {
  lines.read++;
  if (typeof line === "string") {
    lines[line]++;
    return;
  }
  if (line.session !== null && line.parent_session !== null) parents.set(line.session, line.parent_session);
  if (since !== null && line.time !== null && line.time < since) lines.filtered++;
  else if (entries.push(line) > MAX_ENTRIES)
    throw new UserFacingError(
      "log_too_large",
      `That is over ${whole(MAX_ENTRIES)} requests, too many for one report. Take a shorter time with --since, such as --since 7d.`,
    );
}

function unreadable(path: string, error: unknown): UserFacingError {
  return new UserFacingError("unreadable_log", `Cannot read ${path} (${errorLabel(error)}).`);
}
