import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";

/** `path` with its links resolved, as far as it exists. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}
