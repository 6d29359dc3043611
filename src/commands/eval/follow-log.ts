import { closeSync, existsSync, fstatSync, openSync, readSync, statSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { createLogParser, type LogLine } from "../../log/reader.ts";

export interface LogFollower {
  /** Visits the lines that were completed since the last call. */
  readNewLines(): void;
  close(): void;
}

/** Follows a log that another process is writing, as `tail -F` does. The file need not exist yet. */
export function followLog(path: string, visit: (line: LogLine) => void): LogFollower {
  const parser = createLogParser(visit);
  const decoder = new StringDecoder("utf8");
  const buffer = Buffer.alloc(65_536);
  let file: number | undefined;

  function close(): void {
    if (file !== undefined) closeSync(file);
    file = undefined;
  }

  function readNewLines(): void {
    if (file === undefined && !existsSync(path)) return;
    file ??= openSync(path, "r");
    // Checked before reading, so that lines written just before a rotation are not left behind.
    const rotated = statSync(path, { throwIfNoEntry: false })?.ino !== fstatSync(file).ino;
    for (let size = readSync(file, buffer); size > 0; size = readSync(file, buffer))
      parser.write(decoder.write(buffer.subarray(0, size)));
    if (!rotated) return;
    parser.end();
    close();
    readNewLines();
  }

  return { readNewLines, close };
}
