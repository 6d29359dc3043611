import { type FileHandle, open, stat } from "node:fs/promises";
import { UserFacingError } from "../../errors.ts";
import { rotatedFiles } from "../../log/files.ts";

export interface LogFile {
  readonly path: string;
  readonly handle: FileHandle;
  readonly size: number;
  readonly identity: string;
}

/** The same for every name that leads to one file, and absent if there is no such file. */
export function fileIdentity(path: string): Promise<string | undefined> {
  return stat(path, { bigint: true }).then(
    ({ dev, ino }) => `${dev}:${ino}`,
    () => undefined,
  );
}

/**
 * Opens each log and its rotated files, oldest first and none twice. All are opened before any is read, so a
 * rotation meanwhile loses nothing.
 */
export async function openLogs(paths: readonly string[], advice: string): Promise<LogFile[]> {
  const files = new Map<string, LogFile>();
  try {
    for (const path of paths) {
      let found = false;
      for (const each of [...(await rotatedFiles(path).catch(() => [])), path]) {
        const file = await openLog(each);
        if (!file) continue;
        found = true;
        if (files.has(file.identity)) await file.handle.close();
        else files.set(file.identity, file);
      }
      if (!found) throw new UserFacingError("no_log", `There is no log at ${path}. ${advice}`);
    }
  } catch (error) {
    for (const { handle } of files.values()) await handle.close();
    throw error;
  }
  return [...files.values()];
}

async function openLog(path: string): Promise<LogFile | undefined> {
  const handle = await open(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT") return undefined;
    throw unreadableLogError(path, error);
  });
  if (!handle) return undefined;
  const stats = await handle.stat({ bigint: true });
  if (!stats.isDirectory())
    return { path, handle, size: Number(stats.size), identity: `${stats.dev}:${stats.ino}` };
  await handle.close();
  throw new UserFacingError(
    "unreadable_log",
    `${path} is a folder. Name the log in it, such as decisions.jsonl.`,
  );
}

export function unreadableLogError(path: string, { code }: NodeJS.ErrnoException): UserFacingError {
  return new UserFacingError("unreadable_log", `Cannot read ${path} (${code}).`);
}
