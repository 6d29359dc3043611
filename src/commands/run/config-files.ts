import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { readText } from "../../settings/files.ts";
import { type Fields, fields } from "../../values.ts";
import { realPath } from "../shared/system.ts";
import { CannotRouteError } from "./client.ts";

/** One of a client's files, which is empty if it does not exist. */
export function readConfig(path: string, parse: (text: string) => unknown): Fields {
  // Reading a pipe, as in `--settings <(…)`, would leave nothing in it for the client.
  if (existsSync(path) && !statSync(path).isFile())
    throw new CannotRouteError(`${path} is not a regular file.`);
  const text = existsSync(path) ? readText(path).replace(/^\ufeff/, "") : "";
  try {
    return text.trim() ? fields(parse(text)) : {};
  } catch {
    // The parser's message would quote the file, which may hold a key.
    throw new CannotRouteError(`${path} cannot be parsed.`);
  }
}

/** `folder` and each folder above it, nearest first. */
export function folderAndParents(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...folderAndParents(dirname(folder))];
}

/** The working folder has its links resolved, and `HOME` may not. */
export function isSamePath(a: string, b: string): boolean {
  return realPath(a) === realPath(b);
}
