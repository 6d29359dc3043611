import {
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  unlinkSync,
} from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { UserFacingError } from "../../errors.ts";
import { realPath } from "../shared/system.ts";

/** One thing to create in a copy. `path` and `target` are relative to the copy's root. */
export type TreeEntry =
  | { readonly type: "folder"; readonly path: string }
  | { readonly type: "file"; readonly path: string; readonly source: string }
  | { readonly type: "link"; readonly path: string; readonly target: string };

function contains(folder: string, path: string): boolean {
  return join(path, sep).startsWith(join(folder, sep));
}

/**
 * What a copy of `folder` holds, without `.git` and the `excluded` paths, each folder before its contents.
 * Writing through a link that left the copy would change the user's real files, so none does:
 *
 * - a link to something in `folder` leads to the same thing in the copy;
 * - a link to a file or folder elsewhere becomes a copy of it;
 * - any other link, such as one to a missing file elsewhere, is left out.
 *
 * Where `folder` is a temporary checkout, links are read as if it stood at `origin`. All paths must be real ones.
 */
export function listTree(folder: string, excluded: readonly string[], origin: string = folder): TreeEntry[] {
  const entries: TreeEntry[] = [];
  /** Where each source is in the copy. A second link to one shares it, so links that form a cycle end. */
  const copied = new Map([[origin, ""]]);

  function pathInCopy(target: string): string | undefined {
    for (const [source, path] of copied)
      if (contains(source, target)) return join(path, relative(source, target));
    return undefined;
  }

  function addLink(source: string, path: string): void {
    const link = contains(folder, source) ? join(origin, relative(folder, source)) : source;
    const named = resolve(dirname(link), readlinkSync(source));
    const real = realPath(named);
    const target = pathInCopy(named) ?? pathInCopy(real);
    if (target !== undefined) entries.push({ type: "link", path, target });
    else if (contains(real, origin))
      throw new UserFacingError(
        "invalid_task",
        `${link} is a link to ${real}, which holds the task itself and cannot be copied into it. Remove the link.`,
      );
    else if (existsSync(real) && !excluded.some((each) => contains(each, real))) {
      copied.set(real, path);
      add(real, path);
    }
  }

  function add(source: string, path: string): void {
    if (basename(path) === ".git" || excluded.includes(source)) return;
    const stats = lstatSync(source);
    if (stats.isSymbolicLink()) addLink(source, path);
    else if (stats.isFile()) entries.push({ type: "file", path, source });
    else if (stats.isDirectory()) {
      entries.push({ type: "folder", path });
      addContents(source, path);
    }
  }

  function addContents(source: string, path: string): void {
    for (const name of readdirSync(source).sort()) add(join(source, name), join(path, name));
  }

  addContents(folder, "");
  return entries;
}

function isFolderWithin(root: string, path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory() && contains(root, realpathSync(path));
}

/** Removes a link itself, and never what it leads to. */
function remove(path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) rmSync(path, { recursive: true });
  else if (stats) unlinkSync(path);
}

/**
 * Creates `entries` under `root`, which must be a real path, and changes nothing outside it. What stands in the
 * way is removed rather than overwritten, since it may be a symbolic or hard link to a file elsewhere.
 */
export function writeTree(entries: readonly TreeEntry[], root: string): void {
  for (const entry of entries) {
    const parent = realpathSync(join(root, dirname(entry.path)));
    if (!contains(root, parent))
      throw new Error(`${entry.path} would be written outside the copy, in ${parent}.`);
    const path = join(parent, basename(entry.path));
    if (entry.type === "folder" && isFolderWithin(root, path)) continue;
    remove(path);
    if (entry.type === "folder") mkdirSync(path);
    else if (entry.type === "file") copyFileSync(entry.source, path);
    else symlinkSync(relative(parent, join(root, entry.target)) || ".", path);
  }
}
