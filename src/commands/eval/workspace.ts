import { createHash } from "node:crypto";
import { cpSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { devNull } from "node:os";
import { basename, join, relative } from "node:path";
import { errorLabel } from "../../errors.ts";
import { git } from "./git.ts";
import type { Task } from "./read-tasks.ts";

/** A task may be described inside its own folder. Its history, its check and the results are not for the agent. */
function isShown(task: Task, results: string, path: string): boolean {
  return basename(path) !== ".git" && ![task.file, task.hidden, results].includes(path);
}

function filesUnder(folder: string, wanted: (path: string) => boolean): [string, string][] {
  return readdirSync(folder, { withFileTypes: true })
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry): [string, string][] => {
      const path = join(folder, entry.name);
      if (!wanted(path)) return [];
      if (entry.isDirectory()) return filesUnder(path, wanted);
      if (entry.isSymbolicLink()) return [[path, readlinkSync(path)]];
      return entry.isFile() ? [[path, createHash("sha256").update(readFileSync(path)).digest("hex")]] : [];
    });
}

/** Changes when anything that the agent or the check sees does. */
export function fingerprint(task: Task, results: string): string {
  const list = (folder: string): unknown =>
    filesUnder(folder, (path) => isShown(task, results, path)).map(([path, content]) => [
      relative(folder, path),
      content,
    ]);
  const files = [task.commit ?? list(task.folder), task.hidden && list(task.hidden)];
  return createHash("sha256")
    .update(JSON.stringify([task.prompt, task.setup, task.check, files]))
    .digest("hex");
}

/** Fills `copy` with the task's files, and none of the later history in which the answer may lie. */
export function createWorkspace(task: Task, results: string, copy: string): void {
  mkdirSync(copy, { recursive: true });
  if (task.commit) {
    // An index of our own leaves the user's repository as it is.
    const index = { GIT_INDEX_FILE: `${copy}.index` };
    const gitDir = git(task.folder, ["rev-parse", "--absolute-git-dir"]);
    const within = ["--git-dir", gitDir, "--work-tree", copy, "-c", "core.sparseCheckout=false"];
    git(copy, [...within, "read-tree", task.commit], index);
    git(copy, [...within, "checkout-index", "--all"], index);
  } else {
    const filter = (path: string): boolean => isShown(task, results, path);
    cpSync(join(task.folder, "/"), copy, { recursive: true, verbatimSymlinks: true, filter });
  }
  initRepository(copy);
}

/** Agents expect `git diff` to work, and OpenCode looks for configuration no higher than a repository's root. */
function initRepository(copy: string): void {
  const plain = { GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };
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
  if (hidden) cpSync(hidden, copy, { recursive: true, verbatimSymlinks: true });
}
