import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

/** The files that the log at `path` was rotated into, oldest first. */
export async function rotatedFiles(path: string): Promise<string[]> {
  const prefix = `${basename(path)}.`;
  const names = await readdir(dirname(path));
  return names
    .filter((name) => name.startsWith(prefix) && /^\d{13}-\d+$/.test(name.slice(prefix.length)))
    .sort()
    .map((name) => join(dirname(path), name));
}
