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
import { git } from "../../src/commands/eval/git.ts";
import { readTasks } from "../../src/commands/eval/read-tasks.ts";
import { addHiddenFiles, createWorkspace, fingerprint } from "../../src/commands/eval/workspace.ts";
import { scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";

const read = (...path) => readFileSync(join(...path), "utf8");

/** A task beside the user's own folder `real`. In `files`, "-> x" is a link, in which `~` is the folder of both. */
function setUp(files, taskFields = {}) {
  const home = realpathSync(scratch());
  const all = {
    "task.json": JSON.stringify({
      prompt: "Fix it.",
      folder: "files",
      hidden: "hidden",
      check: "true",
      ...taskFields,
    }),
    "files/a": "task",
    "hidden/tests/check": "hidden",
    "real/check": "mine",
    ...files,
  };
  for (const [name, content] of Object.entries(all)) {
    const path = join(home, name);
    mkdirSync(dirname(path), { recursive: true });
    if (content.startsWith("-> ")) symlinkSync(content.slice(3).replace("~", home), path);
    else writeFileSync(path, content);
  }
  const copy = join(realpathSync(scratch()), "copy");
  return {
    home,
    copy,
    createCopy() {
      const [task] = readTasks([home]);
      createWorkspace(task, join(home, "results.jsonl"), copy);
      return task;
    },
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
  ["a file", { "files/tests/check": "-> ~/real/check" }],
  ["a missing file", { "files/tests/check": "-> ~/real/new" }],
  ["another link", { "files/tests": "-> via", "files/via": "-> ~/real" }],
  ["one of the task's own files", { "files/tests/check": "-> ~/files/a" }],
])("neither the agent nor the hidden files write through a task's link to %s", (_, files) => {
  const { copy, createCopy, expectUntouched } = setUp(files);
  const task = createCopy();
  writeFileSync(join(copy, "tests/check"), "agent");
  addHiddenFiles(task, copy);
  expectUntouched();
  expect(read(copy, "tests/check")).toBe("hidden");
});

test("a commit's links do not lead out of the copy either", () => {
  const links = { "files/tests": "-> ../real", "files/b": "-> ~/files/a" };
  const { home, copy, createCopy, expectUntouched } = setUp(links, { commit: "HEAD" });
  const author = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"];
  for (const args of [["init"], ["add", "."], [...author, "commit", "-m", "Start"]])
    git(join(home, "files"), args);
  const task = createCopy();
  expect(read(copy, "tests/check")).toBe("mine");
  writeFileSync(join(copy, "b"), "agent");
  addHiddenFiles(task, copy);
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
  const { home, copy, createCopy, expectUntouched } = setUp({});
  const task = createCopy();
  mkdirSync(dirname(join(copy, path)), { recursive: true });
  link(join(home, target), join(copy, path));
  addHiddenFiles(task, copy);
  expectUntouched();
  expect(read(copy, "tests/check")).toBe("hidden");
});

test("hidden files are not added once the copy itself has become a link", () => {
  const { home, copy, createCopy, expectUntouched } = setUp({});
  const task = createCopy();
  rmSync(copy, { recursive: true });
  symlinkSync(join(home, "real"), copy);
  expect(() => addHiddenFiles(task, copy)).toThrow(/outside the copy/);
  expectUntouched();
});

test("a link among the hidden files brings its contents, which the check may change", () => {
  const { copy, createCopy, expectUntouched } = setUp({
    "hidden/data": "-> ../real",
    "files/data/own": "own",
  });
  addHiddenFiles(createCopy(), copy);
  expect([read(copy, "data/check"), read(copy, "data/own")]).toEqual(["mine", "own"]);
  writeFileSync(join(copy, "data/check"), "changed");
  expectUntouched();
});

test("links within the task stay links, also in a cycle, and programs stay executable", () => {
  const { home, copy, createCopy } = setUp({
    "files/tests": "-> lib/tests",
    "files/lib/tests/old": "old",
    "files/lib/root": "-> ..",
    "files/loop": "-> loop",
    "files/built": "-> dist/main",
    "files/shared": "-> ../other",
    "other/again": "-> ~/other",
  });
  writeFileSync(join(home, "files/run"), "", { mode: 0o755 });
  addHiddenFiles(createCopy(), copy);
  expect(readdirSync(join(copy, "lib/tests"))).toEqual(["check", "old"]);
  for (const path of ["tests", "lib/root", "loop", "built", "shared/again"])
    expect(lstatSync(join(copy, path)).isSymbolicLink(), path).toBe(true);
  expect(realpathSync(join(copy, "shared/again"))).toBe(join(copy, "shared"));
  expect(statSync(join(copy, "run")).mode & 0o100).toBeTruthy();
});

test("the task's folders may be links, and no link shows the hidden files to the agent", () => {
  const { copy, createCopy } = setUp(
    { project: "-> files", "files/secret": "-> ../hidden", "files/peek": "-> ../hidden/tests/check" },
    { folder: "project", hidden: "project/secret" },
  );
  const task = createCopy();
  expect(readdirSync(copy)).toEqual([".git", "a"]);
  addHiddenFiles(task, copy);
  expect(read(copy, "tests/check")).toBe("hidden");
});

test("a change behind a link is a change of the task", () => {
  const { home } = setUp({ "files/data": "-> ../real" });
  const current = () => fingerprint(readTasks([home])[0], join(home, "results.jsonl"));
  const before = current();
  writeFileSync(join(home, "real/check"), "changed");
  expect(current()).not.toBe(before);
});

function evaluate(home, agent) {
  const opencode = join(home, "opencode");
  writeFileSync(opencode, `#!/bin/sh\n[ "$1" = --version ] && echo 1.19.5 && exit\n${agent}\n`, {
    mode: 0o755,
  });
  const args = ["eval", ".", "--yes", "--repeats", "1", "--arms", "low,high", "--opencode", opencode];
  return cli(args, { cwd: home, env: { PATH: process.env.PATH } }).exited();
}

test("removing the copy deletes nothing behind the agent's links", async () => {
  const { home, expectUntouched } = setUp({});
  const { stderr } = await evaluate(home, 'ln -s "$HOME/real" mine && echo linked');
  expect(stderr).toContain("linked");
  expectUntouched();
});

test("a link to a folder above the task is refused before anything runs", async () => {
  const { home } = setUp({ "files/up": "-> .." });
  expect(await evaluate(home, "")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^\S*files\/up is a link to .* Remove the link\.\n$/),
  });
});
