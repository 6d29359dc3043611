import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readTasks } from "../../src/commands/eval/tasks.ts";
import { addHiddenFiles, createWorkspace, fingerprint, git } from "../../src/commands/eval/workspace.ts";
import { scratch } from "../support/scratch.ts";
import { folderWith } from "./home.ts";

const NO_RESULTS = "/nowhere/results.jsonl";

function copyOf(task, results = NO_RESULTS) {
  const copy = join(realpathSync(scratch()), "copy");
  createWorkspace(task, results, copy);
  return copy;
}

const TASK = { prompt: "Fix it.", folder: ".", check: "true" };

test.each(readTasks([]))("the shipped task $name fails as it is, and passes with its solution", (task) => {
  const copy = copyOf(task);
  const check = () => spawnSync(task.check, { cwd: copy, shell: true, encoding: "utf8" });
  expect(readdirSync(copy)).not.toContain("check.mjs");
  addHiddenFiles(task, NO_RESULTS, copy);
  expect(check().status).toBe(1);
  cpSync(join(import.meta.dirname, "solutions", task.name), copy, { recursive: true });
  expect(check()).toMatchObject({ status: 0, stderr: "" });
});

test("a task may be saved with a byte order mark, CRLF and comments", () => {
  const text = '\ufeff{\r\n // Why\r\n "prompt": "See http://a", "folder": ".", "check": "true",\r\n}\r\n';
  const folder = folderWith({ "my task/task.jsonc": text });
  expect(readTasks([folder])).toMatchObject([{ name: "my task", prompt: "See http://a" }]);
});

test.each([
  [{ check: undefined }, /"check" must be text/],
  [{ hiden: "x" }, /"hiden" is not one of/],
  [{ folder: "gone" }, /gone is not a folder/],
  [{ hidden: "." }, /must differ/],
  [{ commit: "nowhere" }, /no commit "nowhere"/],
])("a task with %o is refused, with the reason", (change, message) => {
  expect(() => readTasks([folderWith({ "task.json": { ...TASK, ...change } })])).toThrow(message);
});

test("a task that is not UTF-8 is refused, since its prompt would be garbled", () => {
  const file = join(scratch(), "task.json");
  writeFileSync(file, JSON.stringify({ ...TASK, prompt: "Rename café." }), "latin1");
  expect(() => readTasks([file])).toThrow(/Save it as UTF-8/);
});

test("a change at the end of a large file changes the task, and an unreadable folder is named", async () => {
  const large = "x".repeat(3_000_000);
  const folder = folderWith({ "task.json": { ...TASK, folder: "files" }, "files/a": `${large}1` });
  const [task] = readTasks([folder]);
  const before = await fingerprint(task, join(folder, "results"));
  writeFileSync(join(folder, "files/a"), `${large}2`);
  expect(await fingerprint(task, join(folder, "results"))).not.toBe(before);
  rmSync(task.folder, { recursive: true });
  await expect(fingerprint(task, join(folder, "results"))).rejects.toThrow(
    /files cannot be copied \(ENOENT\)/,
  );
});

test("a task's own description, hidden files and results are kept from the agent", async () => {
  const folder = folderWith({ "task.json": { ...TASK, hidden: "secret" }, "secret/t": "1", a: "1" });
  const [task] = readTasks([folder]);
  const results = join(folder, "results.jsonl");
  const before = await fingerprint(task, results);
  writeFileSync(results, "{}");
  expect(readdirSync(copyOf(task, results)).sort()).toEqual([".git", "a"]);
  expect(await fingerprint(task, results)).toBe(before);
  writeFileSync(join(folder, "secret/t"), "2");
  expect(await fingerprint(task, results)).not.toBe(before);
});

test("a commit is copied without its later history, and its repository is left alone", () => {
  const folder = folderWith({ "task.json": { ...TASK, folder: "repo", commit: "HEAD~1" }, "repo/a": "" });
  const repo = join(folder, "repo");
  git(repo, ["init"]);
  for (const text of ["broken", "fixed"]) {
    writeFileSync(join(repo, "a"), text);
    git(repo, ["add", "a"]);
    git(repo, ["-c", "user.name=a", "-c", "user.email=a@example.invalid", "commit", "-m", text]);
  }
  const copy = copyOf(readTasks([folder])[0]);
  expect(readFileSync(join(copy, "a"), "utf8")).toBe("broken");
  expect(git(copy, ["log", "--all", "--format=%s"])).toBe("Start");
  expect(git(repo, ["status", "--porcelain"])).toBe("");
});

test("a commit that holds the task and its hidden files does not show them to the agent", () => {
  const task = { ...TASK, folder: "..", commit: "HEAD", hidden: "hidden" };
  const repo = folderWith({ "t/task.json": task, "t/hidden/answer.js": "", "app.js": "" });
  git(repo, ["init"]);
  git(repo, ["add", "."]);
  git(repo, ["-c", "user.name=a", "-c", "user.email=a@example.invalid", "commit", "-m", "Start"]);
  const copy = copyOf(readTasks([join(repo, "t")])[0]);
  expect(["app.js", "t/task.json", "t/hidden"].filter((path) => existsSync(join(copy, path)))).toEqual([
    "app.js",
  ]);
});
