import { spawnSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { git } from "../../src/commands/eval/git.ts";
import { readTasks } from "../../src/commands/eval/read-tasks.ts";
import { addHiddenFiles, createWorkspace, fingerprint } from "../../src/commands/eval/workspace.ts";
import { scratch } from "../support/scratch.ts";

function folderWith(files) {
  const folder = scratch();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), typeof content === "string" ? content : JSON.stringify(content));
  }
  return folder;
}

function copyOf(task, results = join(scratch(), "results.jsonl")) {
  const copy = join(realpathSync(scratch()), "copy");
  createWorkspace(task, results, copy);
  return copy;
}

const TASK = { prompt: "Fix it.", folder: ".", check: "true" };

test.each(readTasks([]))("$name fails as shipped and passes with its solution", (task) => {
  const copy = copyOf(task);
  const check = () => spawnSync(task.check, { cwd: copy, shell: true, encoding: "utf8" });
  expect(readdirSync(copy)).not.toContain("check.mjs");
  addHiddenFiles(task, copy);
  expect(check().status).toBe(1);
  cpSync(join(import.meta.dirname, "solutions", task.name), copy, { recursive: true });
  expect(check()).toMatchObject({ status: 0, stderr: "" });
});

test("reads a task saved with a byte order mark, CRLF and comments", () => {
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
])("refuses a task with %o", (change, message) => {
  expect(() => readTasks([folderWith({ "task.json": { ...TASK, ...change } })])).toThrow(message);
});

test("refuses a task that is not UTF-8, whose prompt would be garbled", () => {
  const file = join(scratch(), "task.json");
  writeFileSync(file, JSON.stringify({ ...TASK, prompt: "Rename café." }), "latin1");
  expect(() => readTasks([file])).toThrow(/Save it as UTF-8/);
});

test("the fingerprint covers the end of a large file, and names what cannot be read", () => {
  const large = "x".repeat(3_000_000);
  const folder = folderWith({ "task.json": { ...TASK, folder: "files" }, "files/a": `${large}1` });
  const [task] = readTasks([folder]);
  const before = fingerprint(task, join(folder, "results"));
  writeFileSync(join(folder, "files/a"), `${large}2`);
  expect(fingerprint(task, join(folder, "results"))).not.toBe(before);
  rmSync(task.folder, { recursive: true });
  expect(() => fingerprint(task, join(folder, "results"))).toThrow(/files cannot be read \(ENOENT\)/);
});

test("keeps a task's own description, hidden files and results from the agent", () => {
  const folder = folderWith({ "task.json": { ...TASK, hidden: "secret" }, "secret/t": "1", a: "1" });
  const [task] = readTasks([folder]);
  const results = join(folder, "results.jsonl");
  const before = fingerprint(task, results);
  writeFileSync(results, "{}");
  expect(readdirSync(copyOf(task, results)).sort()).toEqual([".git", "a"]);
  expect(fingerprint(task, results)).toBe(before);
  writeFileSync(join(folder, "secret/t"), "2");
  expect(fingerprint(task, results)).not.toBe(before);
});

test("copies a commit without its later history, and leaves the repository alone", () => {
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
  const copy = join(scratch(), "copy");
  createWorkspace(readTasks([join(repo, "t")])[0], join(repo, "results"), copy);
  expect(["app.js", "t/task.json", "t/hidden"].filter((path) => existsSync(join(copy, path)))).toEqual([
    "app.js",
  ]);
});
