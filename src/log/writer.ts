import { appendFileSync, mkdirSync } from "node:fs";
import { type FileHandle, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { errorLabel } from "../errors.ts";
import type { Notices } from "../routing/notices.ts";
import { rotatedFiles } from "./files.ts";

export interface LogWriter {
  /** Never throws and never waits. */
  append(line: string): void;
  close(): Promise<void>;
}

export interface LogLimits {
  readonly fileBytes: number;
  readonly rotatedFiles: number;
  readonly queuedLines: number;
}

const LIMITS: LogLimits = { fileBytes: 32 << 20, rotatedFiles: 8, queuedLines: 10_000 };
const PRIVATE_FILE = { mode: 0o600 };
const PRIVATE_FOLDER = { recursive: true, mode: 0o700 };
const NEWLINE = 0x0a;
/** Lines wait this long for company, and so that the disk is not at work while a reply is being delivered. */
const GATHER_MS = 25;
/** A disk that hangs must not hold up the host's exit. */
const CLOSE_WAIT_MS = 2000;

export function createLogWriter(path: string, notices: Notices, limits: LogLimits = LIMITS): LogWriter {
  let queue: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  let writing: Promise<void> | undefined;

  const take = (): string => {
    const text = `${queue.join("\n")}\n`;
    queue = [];
    return text;
  };

  /** Opens the file anew each time, since another process may have rotated it. */
  async function write(): Promise<void> {
    await mkdir(dirname(path), PRIVATE_FOLDER);
    const file = await open(path, "a+", PRIVATE_FILE.mode);
    const size = await appendTo(file, take).finally(() => file.close());
    if (size >= limits.fileBytes) await rotate();
  }

  async function rotate(): Promise<void> {
    // A unique name needs no lock: when two processes rotate at once, neither overwrites the other's file.
    await rename(path, `${path}.${Date.now()}-${process.pid}`).catch(() => {});
    const stale = (await rotatedFiles(path)).slice(0, -limits.rotatedFiles);
    await Promise.all(stale.map((file) => rm(file, { force: true })));
  }

  async function drain(): Promise<void> {
    while (queue.length > 0) {
      try {
        await write();
        notices.clear("log failing", "The decision log is being written again.");
      } catch (error) {
        queue = [];
        notices.raise(
          "log failing",
          `The decision log ${path} cannot be written (${errorLabel(error)}). Routing goes on.`,
        );
      }
    }
    writing = undefined;
    notices.clear("log behind", "The decision log has caught up.");
  }

  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    if (queue.length > 0) writing ??= drain();
  }

  function flushAtExit(): void {
    if (queue.length === 0) return;
    try {
      mkdirSync(dirname(path), PRIVATE_FOLDER);
      appendFileSync(path, take(), PRIVATE_FILE);
    } catch {
      // Nobody is left to tell.
    }
  }
  process.on("exit", flushAtExit);

  return {
    append(line) {
      if (queue.length < limits.queuedLines) queue.push(line);
      else notices.raise("log behind", `The decision log ${path} cannot keep up, so some lines are dropped.`);
      timer ??= setTimeout(flush, GATHER_MS).unref();
    },
    async close() {
      flush();
      await Promise.race([writing, sleep(CLOSE_WAIT_MS, undefined, { ref: false })]);
      process.off("exit", flushAtExit);
    },
  };
}

/** Returns the file's new size. */
async function appendTo(file: FileHandle, take: () => string): Promise<number> {
  const { size } = await file.stat();
  // A crash or a full disk may have left half a line, which must not spoil the next one.
  const torn = size > 0 && (await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer[0] !== NEWLINE;
  // Taken only now, because an exit before this point writes just what is still in the queue.
  const text = take();
  // One appending write, so that the lines of several processes never interleave.
  const bytes = Buffer.from(torn ? `\n${text}` : text);
  const { bytesWritten } = await file.write(bytes);
  if (bytesWritten < bytes.length) throw Object.assign(new Error("Short write"), { code: "ENOSPC" });
  return size + bytes.length;
}
