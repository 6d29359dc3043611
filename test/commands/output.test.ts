import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fakeOpenAI } from "../fakes/openai.ts";
import { jsonLines, record } from "../report/demo-log.ts";
import { readLog } from "../support/log.ts";
import { start } from "../support/process.ts";
import { closing, scratch } from "../support/scratch.ts";
import { CLI, cli } from "../support/serve.ts";

function folderWithLog() {
  const cwd = scratch();
  writeFileSync(join(cwd, "log"), jsonLines([record()]));
  return cwd;
}

/** Runs a command whose reader has already left, as `head` does. */
async function unread(streams, args, { cwd = folderWithLog(), env } = {}) {
  const started = cli(args, { cwd, env });
  for (const name of streams) started.child[name].destroy();
  const result = await started.exited();
  expect(result.stderr).not.toContain("EPIPE");
  return result;
}

test.each([["--help"], ["serve --help"], ["cache-check"], ["report log"], ["init --dry-run"]])(
  "`%s | head` succeeds",
  async (command) => expect((await unread(["stdout"], command.split(" "))).code).toBe(0),
);

test("`doctor | head` still gives its result as the exit code", async () => {
  const upstream = closing(await fakeOpenAI());
  const doctor = () =>
    unread(["stdout"], ["doctor", "--proxy"], { env: { UPSTREAM_BASE_URL: upstream.baseUrl } });
  expect((await doctor()).code).toBe(0);
  await upstream.close();
  expect((await doctor()).code).toBe(1);
});

test("`report --html 2>&1 | head` still writes the page", async () => {
  const cwd = folderWithLog();
  const { code } = await unread(["stdout", "stderr"], ["report", "log", "--html", "page.html"], { cwd });
  expect([code, existsSync(join(cwd, "page.html"))]).toEqual([0, true]);
});

test("`eval 2>&1 | head` still runs and records its attempts", async () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "opencode"), "#!/bin/sh\necho 1.19.5\n", { mode: 0o755 });
  const args = ["eval", "1-rename", "--yes", "--repeats", "1", "--opencode", "./opencode"];
  await unread(["stdout", "stderr"], args, { cwd, env: { PATH: process.env.PATH } });
  expect(readLog(join(cwd, "eval-results.jsonl")).map(({ arm }) => arm)).toEqual([
    undefined,
    "medium",
    "high",
    "routed",
  ]);
});

test.runIf(existsSync("/dev/full"))("a result that a full disk lost is a failure", async () => {
  const cwd = folderWithLog();
  const args = ["-c", '"$@" > /dev/full', "sh", process.execPath, CLI, "report", "log"];
  expect(await start("/bin/sh", args, { cwd, env: { HOME: cwd } }).exited()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("The output could not be written (ENOSPC)."),
  });
});
