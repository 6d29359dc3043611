import { createHash, hash } from "node:crypto";
import { closeSync, mkdirSync, openSync, readSync, rmSync } from "node:fs";
import { relative, resolve } from "node:path";
import { errorLabel, UserFacingError } from "../../errors.ts";
import { realPath } from "../shared/system.ts";
import { listTree, type TreeEntry, writeTree } from "./copy-tree.ts";
import { git } from "./git.ts";
import type { Task } from "./read-tasks.ts";

const PIECE = Buffer.alloc(65_536);

/** These may lie inside the task's folder, but would give the check away. */
function keptFromAgent({ file, hidden }: Task, results: string): string[] {
  return [file, results, ...(hidden ? [hidden] : [])].map(realPath);
}

/** A piece at a time, since `readFileSync` refuses a file over 2 GiB. */
function hashFile(path: string): string {
  const digest = createHash("sha256");
  const file = openSync(path, "r");
  try {
    for (let size = readSync(file, PIECE); size > 0; size = readSync(file, PIECE))
      digest.update(PIECE.subarray(0, size));
    return digest.digest("hex");
  } finally {
    closeSync(file);
  }
}

/** Changes when anything that the agent or the check sees does. */
export function fingerprint(task: Task, results: string): string {
  const contents = (folder: string): string[][] =>
    listTree(folder, keptFromAgent(task, results)).flatMap((entry) => {
      if (entry.type === "folder") return [];
      return [[entry.path, entry.type === "link" ? entry.target : hashFile(entry.source)]];
    });
  try {
    const files = [task.commit ?? contents(task.folder), task.hidden && contents(task.hidden)];
    return hash("sha256", JSON.stringify([task.prompt, task.setup, task.check, files]));
  } catch (error) {
    const { path } = error as NodeJS.ErrnoException;
    if (!path) throw error;
    throw new UserFacingError("invalid_task", `${task.file}: ${path} cannot be read (${errorLabel(error)}).`);
  }
}

/** Writes a commit's files to `checkout`, and lists them. */
function checkOut(repository: string, commit: string, checkout: string, excluded: string[]): TreeEntry[] {
  mkdirSync(checkout);
  // An index of our own leaves the user's repository as it is.
  const index = { GIT_INDEX_FILE: `${checkout}.index` };
  const gitDir = git(repository, ["rev-parse", "--absolute-git-dir"]);
  const within = ["--git-dir", gitDir, "--work-tree", checkout, "-c", "core.sparseCheckout=false"];
  git(checkout, [...within, "read-tree", commit], index);
  git(checkout, [...within, "checkout-index", "--all"], index);
  const root = resolve(repository, git(repository, ["rev-parse", "--show-cdup"]));
  const inCheckout = excluded.map((path) => resolve(checkout, relative(root, path)));
  return listTree(checkout, inCheckout, root);
}

/** Fills `copy`, a real path, with the task's files and none of the later history in which the answer may lie. */
export function createWorkspace(task: Task, results: string, copy: string): void {
  mkdirSync(copy, { recursive: true });
  if (task.commit) {
    const checkout = `${copy}.checkout`;
    writeTree(checkOut(task.folder, task.commit, checkout, keptFromAgent(task, results)), copy);
    rmSync(checkout, { recursive: true });
  } else writeTree(listTree(task.folder, keptFromAgent(task, results)), copy);
  initRepository(copy);
}

/** Agents expect `git diff` to work, and OpenCode looks for configuration no higher than a repository's root. */
function initRepository(copy: string): void {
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

export function addHiddenFiles({ hidden }: Task, copy: string): void {
  if (hidden) writeTree(listTree(hidden, []), copy);
}
