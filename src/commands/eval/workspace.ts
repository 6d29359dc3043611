import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { relative, resolve } from "node:path";
import { errorLabel } from "../../errors.ts";
import { listTree, realPath, type TreeEntry, writeTree } from "./copy-tree.ts";
import { git } from "./git.ts";
import type { Task } from "./read-tasks.ts";

/** These may lie inside the task's folder, but would give the check away. */
function keptFromAgent({ file, hidden }: Task, results: string): string[] {
  return [file, results, ...(hidden ? [hidden] : [])].map(realPath);
}

function sha256(data: string | Buffer): string {
  return createHash("sha256").update(data).digest("hex");
}

/** Changes when anything that the agent or the check sees does. */
export function fingerprint(task: Task, results: string): string {
  const contents = (folder: string): string[][] =>
    listTree(folder, keptFromAgent(task, results)).flatMap((entry) => {
      if (entry.type === "folder") return [];
      return [[entry.path, entry.type === "link" ? entry.target : sha256(readFileSync(entry.source))]];
    });
  const files = [task.commit ?? contents(task.folder), task.hidden && contents(task.hidden)];
  return sha256(JSON.stringify([task.prompt, task.setup, task.check, files]));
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
