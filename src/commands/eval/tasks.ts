import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod";
import { UserFacingError } from "../../errors.ts";
import { expandHome, PACKAGE_ROOT } from "../../settings/paths.ts";
import { readConfigFile } from "../shared/user-setup.ts";
import { git, isFolder, type Task } from "./workspace.ts";

const SHIPPED = join(PACKAGE_ROOT, "tasks");
const FILE_NAMES = ["task.json", "task.jsonc"];

const text = z.string().trim().min(1);
const taskFile = z.strictObject({
  prompt: text,
  folder: text,
  commit: text.optional(),
  hidden: text.optional(),
  setup: text.optional(),
  check: text,
});

function invalidTask(file: string, problem: string): UserFacingError {
  return new UserFacingError("invalid_task", `${file}: ${problem}`);
}

function readTask(file: string): Task {
  const parsed = taskFile.safeParse(readConfigFile(file).config);
  if (!isUtf8(readFileSync(file))) throw invalidTask(file, "its text would be garbled. Save it as UTF-8.");
  if (!parsed.success) {
    const problems = parsed.error.issues.map((issue) =>
      issue.code === "unrecognized_keys"
        ? `"${issue.keys[0]}" is not one of ${Object.keys(taskFile.shape).join(", ")}.`
        : `"${issue.path.join(".")}" must be text that is not empty.`,
    );
    throw invalidTask(file, problems.join(" "));
  }
  const { prompt, check, setup, ...given } = parsed.data;
  const locate = (path: string): string => {
    const found = resolve(dirname(file), expandHome(path));
    if (!isFolder(found)) throw invalidTask(file, `${found} is not a folder.`);
    return realpathSync(found);
  };
  const folder = locate(given.folder);
  const hidden = given.hidden && locate(given.hidden);
  if (hidden === folder) throw invalidTask(file, '"hidden" and "folder" must differ.');
  const name = FILE_NAMES.includes(basename(file))
    ? basename(dirname(file))
    : basename(file).replace(/\.jsonc?$/, "");
  const commit = given.commit && resolveCommit(file, folder, given.commit);
  return { name, file, prompt, folder, commit, hidden, setup, check };
}

/** A branch may move during a run, so it is resolved once. */
function resolveCommit(file: string, repository: string, revision: string): string {
  try {
    return git(repository, ["rev-parse", "--verify", "--end-of-options", `${revision}^{commit}`]);
  } catch {
    throw invalidTask(file, `git finds no commit "${revision}" in ${repository}.`);
  }
}

function taskFileIn(folder: string): string | undefined {
  return FILE_NAMES.map((name) => join(folder, name)).find(existsSync);
}

function taskFiles(argument: string): string[] {
  const path = [resolve(expandHome(argument)), join(SHIPPED, argument)].find(existsSync);
  if (!path) {
    const shipped = readdirSync(SHIPPED).join(", ");
    throw invalidTask(argument, `there is no such file, folder or shipped task (${shipped}).`);
  }
  if (!isFolder(path)) return [path];
  const own = taskFileIn(path);
  if (own) return [own];
  const files = readdirSync(path)
    .sort()
    .flatMap((name) => taskFileIn(join(path, name)) ?? []);
  if (files.length === 0) throw invalidTask(path, "there is no task.json here or one folder down.");
  return files;
}

/** The tasks that the arguments name, or else the shipped ones. */
export function readTasks(names: readonly string[]): Task[] {
  const tasks = [...new Set((names.length > 0 ? names : [SHIPPED]).flatMap(taskFiles))].map(readTask);
  const duplicate = tasks.find((task, index) => tasks.findIndex(({ name }) => name === task.name) < index);
  if (duplicate)
    throw invalidTask(duplicate.file, `another task is also named "${duplicate.name}". Rename one.`);
  return tasks;
}
