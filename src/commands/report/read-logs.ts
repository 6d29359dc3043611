import { counted } from "../../format.ts";
import { createLogParser, type LogEntry, type LogLine } from "../../log/reader.ts";
import { tell } from "../shared/terminal.ts";
import { type LogFile, unreadableLogError } from "./open-logs.ts";

const PROGRESS_EVERY_MS = 1000;

/** A place in one file. */
interface Cursor {
  readonly batches: AsyncIterator<LogEntry[], undefined>;
  /** The entries that are read but not yet visited, with the next one last. */
  pending: LogEntry[];
}

/** Yields a file's entries a chunk at a time, and passes every other line to `skip`. */
async function* readBatches(
  { path, handle }: LogFile,
  skip: (line: LogLine) => void,
  onBytes: (count: number) => void,
): AsyncGenerator<LogEntry[], undefined> {
  tell(`Reading ${path}`);
  const batch: LogEntry[] = [];
  let [records, damaged] = [0, 0];
  const parser = createLogParser((line) => {
    if (typeof line === "string") {
      if (line === "damaged") damaged++;
      skip(line);
    } else {
      records++;
      batch.push(line);
    }
  });
  const stream = handle.createReadStream({ encoding: "utf8", autoClose: false });
  try {
    for await (const chunk of stream) {
      onBytes(Buffer.byteLength(chunk));
      parser.write(chunk);
      if (batch.length > 0) yield batch.splice(0);
    }
  } catch (error) {
    throw stream.errored ? unreadableLogError(path, stream.errored) : error;
  }
  parser.end();
  if (batch.length > 0) yield batch;
  const advice =
    records > 0 ? "" : " and no record. A log is uncompressed UTF-8, with one JSON object a line.";
  if (damaged > 0) tell(`  ${path} has ${counted(damaged, "damaged line")}${advice}`);
}

/** False at the end of the file. */
async function refill(cursor: Cursor): Promise<boolean> {
  cursor.pending = (await cursor.batches.next()).value?.reverse() ?? [];
  return cursor.pending.length > 0;
}

function nextTime({ pending }: Cursor): number {
  return pending.at(-1)?.time ?? 0;
}

/** Visits every line, merging the files by time: replicas each log a part of the same turns. */
export async function readLogs(files: readonly LogFile[], visit: (line: LogLine) => void): Promise<void> {
  const size = files.reduce((total, file) => total + file.size, 0);
  let [bytes, lines] = [0, 0];
  const countAndVisit = (line: LogLine): void => {
    lines++;
    visit(line);
  };
  const progress = setInterval(() => {
    // A pipe has no size.
    const share = size > 0 ? ` (${Math.min(100, Math.floor((100 * bytes) / size))}%)` : "";
    tell(`  ${counted(lines, "line")}${share}`);
  }, PROGRESS_EVERY_MS);

  try {
    const cursors: Cursor[] = [];
    for (const file of files) {
      const cursor = { batches: readBatches(file, countAndVisit, (count) => (bytes += count)), pending: [] };
      if (await refill(cursor)) cursors.push(cursor);
    }
    while (cursors.length > 0) {
      const earliest = cursors.reduce((a, b) => (nextTime(b) < nextTime(a) ? b : a));
      const entry = earliest.pending.pop();
      if (entry) countAndVisit(entry);
      if (earliest.pending.length === 0 && !(await refill(earliest)))
        cursors.splice(cursors.indexOf(earliest), 1);
    }
  } finally {
    clearInterval(progress);
  }
}
