import {
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readTasks } from "../../src/commands/eval/tasks.ts";
import { addHiddenFiles, createWorkspace, fingerprint, git } from "../../src/commands/eval/workspace.ts";
import { scratch } from "../support/scratch.ts";
import { folderWith } from "./home.ts";

const read = (...path) => readFileSync(join(...path), "utf8");

/** A task beside the user's own folder `real`. */
function setUp(files, taskFields = {}) {
  const home = folderWith({
    "task.json": { prompt: "Fix it.", folder: "files", hidden: "hidden", check: "true", ...taskFields },
    "files/a": "task",
    "hidden/tests/check": "hidden",
    "real/check": "mine",
    ...files,
  });
  const copy = join(realpathSync(scratch()), "copy");
  const results = join(home, "results.jsonl");
  const task = () => readTasks([home])[0];
  return {
    home,
    copy,
    createCopy: () => createWorkspace(task(), results, copy),
    addHidden: () => addHiddenFiles(task(), results, copy),
    current: () => fingerprint(task(), results),
    expectUntouched: () =>
      expect([readdirSync(join(home, "real")), read(home, "real/check"), read(home, "files/a")]).toEqual([
        ["check"],
        "mine",
        "task",
      ]),
  };
}

test.each([
  ["a folder, by its full path", { "files/tests": "-> ~/real" }],
  ["a folder, by a relative path", { "files/tests": "-> ../real" }],
  ["a file, by its full path", { "files/tests/check": "-> ~/real/check" }],
  ["a file, by a relative path", { "files/tests/check": "-> ../../real/check" }],
  ["a folder that links back", { "files/tests": "-> ../other", "other/check": "-> ../files/a" }],
  ["a missing file", { "files/tests/check": "-> ~/real/new" }],
  ["another link", { "files/tests": "-> via", "files/via": "-> ~/real" }],
  ["one of the task's own files", { "files/tests/check": "-> ~/files/a" }],
])("neither the agent nor the hidden files write through a task's link to %s", (_, files) => {
  const { copy, createCopy, addHidden, expectUntouched } = setUp(files);
  createCopy();
  writeFileSync(join(copy, "tests/check"), "agent");
  addHidden();
  expectUntouched();
  expect(read(copy, "tests/check")).toBe("hidden");
});

test("a commit's links do not lead out of the copy either", () => {
  const links = { "files/tests": "-> ../real", "files/b": "-> ~/files/a" };
  const { home, copy, createCopy, addHidden, expectUntouched } = setUp(links, { commit: "HEAD" });
  const author = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"];
  for (const args of [["init"], ["add", "."], [...author, "commit", "-m", "Start"]])
    git(join(home, "files"), args);
  createCopy();
  expect(read(copy, "tests/check")).toBe("mine");
  writeFileSync(join(copy, "b"), "agent");
  addHidden();
  expectUntouched();
  expect([read(copy, "a"), read(copy, "tests/check")]).toEqual(["agent", "hidden"]);
});

test.each([
  ["a link to a folder", symlinkSync, "real", "tests"],
  ["a link to a missing folder", symlinkSync, "real/new", "tests"],
  ["a link to a file", symlinkSync, "real/check", "tests/check"],
  ["a link to a missing file", symlinkSync, "real/new", "tests/check"],
  ["a link to a folder where a file belongs", symlinkSync, "real", "tests/check"],
  ["a hard link", linkSync, "real/check", "tests/check"],
  ["a folder that holds a link", symlinkSync, "real", "tests/check/inner"],
])("hidden files replace %s that the agent made", (_, link, target, path) => {
  const { home, copy, createCopy, addHidden, expectUntouched } = setUp({});
  createCopy();
  mkdirSync(dirname(join(copy, path)), { recursive: true });
  link(join(home, target), join(copy, path));
  addHidden();
  expectUntouched();
  expect(read(copy, "tests/check")).toBe("hidden");
});

test("hidden files are not added once the copy itself has become a link", () => {
  const { home, copy, createCopy, addHidden, expectUntouched } = setUp({});
  createCopy();
  rmSync(copy, { recursive: true });
  symlinkSync(join(home, "real"), copy);
  expect(addHidden).toThrow(/outside the copy/);
  expectUntouched();
});

test("a link among the hidden files brings its contents, which the check may change", () => {
  const { copy, createCopy, addHidden, expectUntouched } = setUp({
    "hidden/data": "-> ../real",
    "files/data/own": "own",
  });
  createCopy();
  addHidden();
  expect([read(copy, "data/check"), read(copy, "data/own")]).toEqual(["mine", "own"]);
  writeFileSync(join(copy, "data/check"), "changed");
  expectUntouched();
});

test("links within the task stay links, also in a cycle, and programs stay executable", async () => {
  const { home, copy, createCopy, addHidden, current } = setUp({
    "files/tests": "-> lib/tests",
    "files/lib/tests/old": "old",
    "files/lib/root": "-> ..",
    "files/loop": "-> loop",
    "files/built": "-> dist/main",
    "files/shared": "-> ../other",
    "other/again": "-> ~/other",
  });
  writeFileSync(join(home, "files/run"), "", { mode: 0o755 });
  createCopy();
  addHidden();
  expect(readdirSync(join(copy, "lib/tests"))).toEqual(["check", "old"]);
  for (const path of ["tests", "lib/root", "loop", "built", "shared/again"])
    expect(lstatSync(join(copy, path)).isSymbolicLink(), path).toBe(true);
  expect(realpathSync(join(copy, "shared/again"))).toBe(join(copy, "shared"));
  expect(statSync(join(copy, "run")).mode & 0o100).toBeTruthy();
  expect(await current()).toBe(await current());
});

test("the task's folders may be links, and no link shows the hidden files to the agent", () => {
  const { copy, createCopy, addHidden } = setUp(
    { project: "-> files", "files/secret": "-> ../hidden", "files/peek": "-> ../hidden/tests/check" },
    { folder: "project", hidden: "project/secret" },
  );
  createCopy();
  expect(readdirSync(copy)).toEqual([".git", "a"]);
  addHidden();
  expect(read(copy, "tests/check")).toBe("hidden");
});

test("a change behind a link is a change of the task", async () => {
  const { home, current } = setUp({ "files/data": "-> ../real" });
  const before = await current();
  writeFileSync(join(home, "real/check"), "changed");
  expect(await current()).not.toBe(before);
});

test("a link to a device is left out, and a read-only folder becomes writable", () => {
  const { home, copy, createCopy } = setUp({ "files/null": "-> /dev/null" });
  mkdirSync(join(home, "files/locked"), { mode: 0o555 });
  createCopy();
  expect(readdirSync(copy)).toEqual([".git", "a", "locked"]);
  expect(statSync(join(copy, "locked")).mode & 0o200).toBeTruthy();
});
