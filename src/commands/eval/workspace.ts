import { createHash, type Hash } from "node:crypto";
import {
  closeSync,
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  openSync,
  readlinkSync,
  readSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  unlinkSync,
} from "node:fs";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { execaSync } from "execa";
import { errorLabel, UserFacingError } from "../../errors.ts";
import type { Variables } from "../../settings/paths.ts";
import { realPath } from "../shared/system.ts";

/** What an attempt is made from. `folder` and `hidden` are real paths. */
export interface Task {
  readonly name: string;
  readonly file: string;
  readonly prompt: string;
  /** The files to start from or, with `commit`, the repository that holds them. */
  readonly folder: string;
  readonly commit: string | undefined;
  readonly hidden: string | undefined;
  readonly setup: string | undefined;
  readonly check: string;
}

/** A git hook sets these, which would point every git command at the user's own repository. */
export const NO_GIT_LOCATION: Variables = {
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_OBJECT_DIRECTORY: undefined,
};

export function git(cwd: string, args: readonly string[], variables: Variables = {}): string {
  return execaSync("git", args, { cwd, env: { ...NO_GIT_LOCATION, ...variables } }).stdout;
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

function contains(folder: string, path: string): boolean {
  return join(path, sep).startsWith(join(folder, sep));
}

export async function inTemporaryFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = realpathSync(await mkdtemp(join(tmpdir(), "jev-eval-")));
  // A container may have left files that are not ours to delete, which is no reason to lose the result.
  return work(folder).finally(() => rm(folder, { recursive: true, maxRetries: 3 }).catch(() => {}));
}

/** What is in the way may be a symbolic or hard link to a file elsewhere, so it is removed and never overwritten. */
function remove(path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) rmSync(path, { recursive: true });
  else if (stats) unlinkSync(path);
}

/**
 * Copies `folder` over `copy`, without `.git` and the `excluded` paths, and changes nothing outside `copy`.
 * Where `folder` is a temporary checkout, its links are read as if it stood at `origin`.
 */
function copyTree(folder: string, copy: string, excluded: string[], origin = folder): void {
  if (realPath(copy) !== copy) throw new Error(`${copy} has become a link that leads outside the copy.`);
  /** Where each source is in the copy. A second link to one shares it, so links that form a cycle end. */
  const copied = new Map([[origin, copy]]);
  const copyAll = (from: string, to: string): void => cpSync(from, to, { recursive: true, filter });

  function filter(from: string, to: string): boolean {
    if (basename(to) === ".git" || excluded.includes(from)) return false;
    const stats = lstatSync(from);
    if (stats.isSymbolicLink()) copyLink(from, to);
    else if (stats.isDirectory() && isFolder(to) && contains(copy, realPath(to))) {
      if (realPath(to) === to) return true;
      // `cp` will not add to a folder by way of a link.
      copyAll(from, realPath(to));
    } else if (stats.isFile() || stats.isDirectory()) {
      remove(to);
      // `cp` would keep a read-only mode, and such a folder takes no hidden file and cannot be removed.
      if (stats.isDirectory()) mkdirSync(to);
      return true;
    }
    return false;
  }

  /** `cp` would leave a link pointing at the user's real files, which the agent would then edit. */
  function copyLink(from: string, to: string): void {
    const link = contains(folder, from) ? join(origin, relative(folder, from)) : from;
    const named = resolve(dirname(link), readlinkSync(from));
    const target = contains(origin, named) ? named : realPath(named);
    for (const [source, place] of copied) {
      if (!contains(source, target)) continue;
      remove(to);
      symlinkSync(relative(dirname(to), join(place, relative(source, target))) || ".", to);
      return;
    }
    if (contains(target, origin))
      throw new UserFacingError(
        "invalid_task",
        `${link} is a link to ${target}, which holds the task itself and cannot be copied into it. Remove the link.`,
      );
    if (!existsSync(target) || excluded.some((each) => contains(each, target))) return;
    copied.set(target, to);
    copyAll(target, to);
  }

  copyAll(folder, copy);
}

/** The task's files, with none of the later history in which the answer may lie. */
function copyVisibleFiles(task: Task, results: string, copy: string): void {
  // These may lie inside the task's folder, but would give the check away.
  const excluded = [task.file, results, ...(task.hidden ? [task.hidden] : [])].map(realPath);
  if (!task.commit) {
    copyTree(task.folder, copy, excluded);
    return;
  }

  const checkout = `${copy}.checkout`;
  mkdirSync(checkout);
  // An index of our own leaves the user's repository as it is.
  const own = {
    GIT_DIR: git(task.folder, ["rev-parse", "--absolute-git-dir"]),
    GIT_WORK_TREE: checkout,
    GIT_INDEX_FILE: `${checkout}.index`,
  };
  git(checkout, ["-c", "core.sparseCheckout=false", "read-tree", task.commit], own);
  git(checkout, ["-c", "core.sparseCheckout=false", "checkout-index", "--all"], own);
  const root = resolve(task.folder, git(task.folder, ["rev-parse", "--show-cdup"]));
  const inCheckout = excluded.map((path) => resolve(checkout, relative(root, path)));
  copyTree(checkout, copy, [...excluded, ...inCheckout], root);
  rmSync(checkout, { recursive: true });
}

/** Agents expect `git diff` to work, and OpenCode looks for configuration no higher than a repository's root. */
export function createWorkspace(task: Task, results: string, copy: string): void {
  copyVisibleFiles(task, results, copy);
  // Git for Windows knows this name, and refuses the one in Node's `os.devNull`.
  const plain = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const author = ["-c", "user.name=eval", "-c", "user.email=eval@example.invalid"];
  try {
    git(copy, ["init", "--quiet"], plain);
  } catch (error) {
    if (errorLabel(error) === "ENOENT") return;
    throw error;
  }
  git(copy, ["add", "--all"], plain);
  git(copy, [...author, "commit", "--quiet", "--allow-empty", "--message", "Start"], plain);
}

export function addHiddenFiles({ hidden }: Task, results: string, copy: string): void {
  if (hidden) copyTree(hidden, copy, [realPath(results)]);
}

const PIECE = Buffer.alloc(65_536);

/** A piece at a time, since `readFileSync` refuses a file over 2 GiB. */
function hashFile(path: string, digest: Hash): void {
  const file = openSync(path, "r");
  for (let size = readSync(file, PIECE); size > 0; size = readSync(file, PIECE))
    digest.update(PIECE.subarray(0, size));
  closeSync(file);
}

/** Changes when anything that the agent or the check sees does. Its trial copy finds a bad task before any spending. */
export async function fingerprint(task: Task, results: string): Promise<string> {
  const digest = createHash("sha256").update(
    JSON.stringify([task.prompt, task.setup, task.check, task.commit]),
  );
  await inTemporaryFolder(async (trial) => {
    if (!task.commit) copyVisibleFiles(task, results, join(trial, "visible"));
    addHiddenFiles(task, results, join(trial, "hidden"));
    const entries = await readdir(trial, { recursive: true, withFileTypes: true });
    const paths = entries.flatMap((each) => (each.isDirectory() ? [] : join(each.parentPath, each.name)));
    for (const path of paths.sort()) {
      digest.update(`\0${relative(trial, path)}\0`);
      if (lstatSync(path).isSymbolicLink()) digest.update(readlinkSync(path));
      else hashFile(path, digest);
    }
  }).catch((error: NodeJS.ErrnoException) => {
    if (!error.path) throw error;
    const problem = `${error.path} cannot be copied (${errorLabel(error)}).`;
    throw new UserFacingError("invalid_task", `${task.file}: ${problem}`);
  });
  return digest.digest("hex");
}
