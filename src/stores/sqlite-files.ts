import { closeSync, existsSync, mkdirSync, openSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";

// A database has two side files: its write-ahead log (`-wal`), and an index of that log (`-shm`). When one of
// the three is deleted, other processes still hold the rest open, and SQLite would mix those with the new one.

/** Inode numbers. No other file can be given one while we hold its file open. */
export type FileIds = Readonly<Record<"database" | "log" | "index", bigint | undefined>>;

export function fileIds(path: string): FileIds {
  const idOf = (file: string): bigint | undefined =>
    statSync(file, { bigint: true, throwIfNoEntry: false })?.ino;
  return { database: idOf(path), log: idOf(`${path}-wal`), index: idOf(`${path}-shm`) };
}

/** An existing file is left alone, because closing any descriptor of it drops this process's locks on it. */
export function createIfMissing(path: string): void {
  // Only side files that were there before the database was found missing are stale. Later ones belong to
  // another process, which has created it meanwhile.
  const stale = fileIds(path);
  if (existsSync(path)) return;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  removeSideFiles(path, stale);
  // SQLite would create it readable by all, and gives its side files the same mode.
  closeSync(openSync(path, "a", 0o600));
}

/** Returns whether any file that was opened is gone. If so, deletes the side files that depended on it. */
export function abandonIfRemoved(path: string, opened: FileIds): boolean {
  const now = fileIds(path);
  if (now.database === opened.database && now.log === opened.log) return now.index !== opened.index;
  removeSideFiles(path, opened);
  return true;
}

/** Deletes those of the side files in `ids` that are still in place. */
function removeSideFiles(path: string, { index, log }: FileIds): void {
  const now = fileIds(path);
  if (index !== undefined && now.index === index) rmSync(`${path}-shm`, { force: true });
  if (log !== undefined && now.log === log) rmSync(`${path}-wal`, { force: true });
}
