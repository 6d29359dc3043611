import { spawnSync } from "node:child_process";
import { appendFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { cli } from "../support/serve.ts";
import { home, TASK, writeFiles } from "./home.ts";

/** What the stand-in's usual step costs. */
const STEP_COST = 0.069;

/** Starts a command in a process group of its own, as OpenCode does, and notes its id. */
const LEAVE_RUNNING = `"${process.execPath}" -e '
  const { pid } = require("node:child_process").spawn("sleep", ["60"], { detached: true });
  require("node:fs").writeFileSync(process.env.HOME + "/pid", String(pid))'`;

async function expectEnded(root) {
  const args = ["-o", "stat=", "-p", readFileSync(join(root, "pid"), "utf8").trim()];
  await vi.waitFor(() => expect(spawnSync("ps", args, { encoding: "utf8" }).stdout).toMatch(/^\s*(?:Z|$)/));
}

test("each attempt has a fresh copy, is set up first, sees no hidden file, and leaves nothing behind", async () => {
  const { run, root } = home(
    { "tasks/one/hidden/check.sh": 'test "$(cat answer)" = once', "real/file": "" },
    { setup: "touch ready", hidden: "hidden", check: "sh check.sh" },
  );
  const AGENT = "test -e ready && test ! -e check.sh && echo once >> answer && ln -s ~/real mine";
  expect((await run([], { AGENT })).report.arms).toMatchObject([{ solves: 1 }, { solves: 1 }]);
  const left = ["tmp", "real", "tasks/one/files"].map((folder) => readdirSync(join(root, folder)));
  expect(left).toEqual([[], ["file"], ["a"]]);
});

test("under a git hook's variables, an attempt's git commands stay in its copy", async () => {
  const { run, root } = home({}, { check: "git log" });
  const { report } = await run([], { GIT_DIR: join(root, "mine.git"), AGENT: "git log" });
  expect([report.arms[0].solves, existsSync(join(root, "mine.git"))]).toEqual([1, false]);
});

test.each([
  ["strips updates", [{}, { reason: "updates_stripped" }], /takes no effort updates, or removes them/],
  ["refuses updates", [{ reason: "update_refused" }], /no step was routed/],
  ["has a pinned agent", [{ source: "pinned" }, { source: "held" }], /no step was routed/],
])("the routed arm is an error in a set-up that %s", async (_, steps, error) => {
  expect((await home().run([], { steps })).report).toMatchObject({
    finished: 1,
    errors: [{ arm: "routed", error: expect.stringMatching(error) }],
  });
});

test("a subagent's upstream that takes no updates does not spoil an attempt", async () => {
  const steps = [{}, { parent_session: "ses_a", session: "ses_b", reason: "updates_unsupported" }];
  expect((await home().run([], { steps })).report.finished).toBe(2);
});

test.each([
  [{ check: "pytset -q" }, /check command could not run\n.*pytset/],
  [{ setup: "echo no network; false" }, /setup command failed\n +no network/],
  [{ setup: "rm -f ~/stand-in" }, /OpenCode failed\n.*cannot start \(ENOENT\)/],
])("an attempt at a task with %j is an error, and not a failed solve", async (task, message) => {
  expect(await home({}, task).run()).toMatchObject({
    report: { finished: 0 },
    stderr: expect.stringMatching(message),
  });
});

test("an attempt whose check fails is not solved", async () => {
  const { report } = await home({}, { check: "./app || exit 1" }).run();
  expect(report.arms).toMatchObject(Array(2).fill({ attempts: 1, solves: 0 }));
});

test("three errors in a row stop a run, whose cause is shown once and without the key", async () => {
  const { evaluate, starts, results } = home();
  const variables = {
    OPENAI_API_KEY: "plain-words",
    AGENT: "echo Incorrect API key: $OPENAI_API_KEY; false",
  };
  const { stdout, stderr, code } = await evaluate(["--yes", "--repeats", "3"], variables);
  expect([starts().length, code]).toEqual([3, 1]);
  expect(stderr.match(/Incorrect API key/g)).toHaveLength(1);
  expect(stdout.match(/OpenCode failed.*/g)).toEqual(["OpenCode failed: 3 attempts at one"]);
  expect(stdout + stderr + readFileSync(results, "utf8")).not.toContain("plain-words");
});

test("an attempt counts answered steps, every request's tokens, and Auto's fallbacks", async () => {
  const steps = [
    {},
    { kind: "side" },
    { outcome: "cancelled", input_tokens: null, output_tokens: null },
    { event: "JevModelDecision", fallback: "jev_timeout" },
  ];
  expect((await home().run([], { steps })).report.arms[0]).toMatchObject({
    mean: { steps: 1, input_tokens: 20_000, output_tokens: 2000, cost: expect.closeTo(2 * STEP_COST, 6) },
    missing_usage: 1,
    with_fallbacks: 1,
  });
});

test("input with no cached count is priced in full, so that it counts against the cap", async () => {
  const { report } = await home().run([], { steps: [{ cached_input_tokens: null }] });
  expect(report.spent).toBeCloseTo(2 * 0.15, 6);
});

test("steps that were logged before a rotation of the log still count", async () => {
  const AGENT = 'cp "$LOG" "$LOG.1800000000000-7"';
  expect((await home().run([], { AGENT })).report.spent).toBeCloseTo(4 * STEP_COST, 6);
});

test("the cap ends an attempt midway, what it spent still counts, and a higher cap resumes", async () => {
  const { run, starts, results } = home();
  expect(await run(["--cap", "0.01"], { AGENT: "sleep 60" })).toMatchObject({
    report: { finished: 0, spent: expect.closeTo(STEP_COST, 6) },
    stderr: expect.stringContaining("Raise --cap"),
  });
  await run(["--cap", "$0.01"]);
  expect(starts()).toHaveLength(1);

  // As a run that was killed leaves it.
  appendFileSync(results, '{"event":"att');
  await run(["--cap", "none"]);
  expect((await run()).report).toMatchObject({ finished: 2, spent: expect.closeTo(3 * STEP_COST, 6) });
});

test("the results of another run, or a file that holds something else, are not added to", async () => {
  const { run, root, results } = home();
  await run();
  expect((await run(["--arms", "high,max"])).stderr).toContain("differs in its arms");
  writeFiles(root, { "tasks/one/files/a": "changed" });
  expect((await run()).stderr).toContain("differs in its tasks");
  writeFileSync(results, "My notes\n");
  expect((await run()).stderr).toContain("holds something else");
});

test("the time limit ends an agent that ignores it and its commands, and the check judges what is there", async () => {
  const { run, root } = home();
  const AGENT = `[ "$EFFORT" = high ] || exit 0; trap "" TERM; ${LEAVE_RUNNING}; sleep 60`;
  const { report } = await run(["--time-limit", "2"], { AGENT });
  expect(report.arms).toMatchObject([{ solves: 1, timed_out: 1 }, { timed_out: 0 }]);
  await expectEnded(root);
});

test("a server that the check leaves running is ended, and holds nothing up", async () => {
  const { run, root } = home({}, { check: "sleep 100 & echo $! > ~/pid" });
  expect((await run()).report.arms[0].solves).toBe(1);
  await expectEnded(root);
});

test("the report finds a planted difference, and none between identical arms", async () => {
  const tasks = ["b", "c", "d"].map((name) => [
    `tasks/${name}/task.json`,
    { ...TASK, folder: "../one/files" },
  ]);
  const { evaluate } = home(Object.fromEntries(tasks));
  // At high effort, each task takes two or three more steps.
  const AGENT = `[ $EFFORT = low ] || { cat ~/steps ~/steps; [ -e ~/once ] || cat ~/steps | tee ~/once; } >> "$LOG"`;
  const { stdout } = await evaluate(["--yes", "--arms", "low,low,high"], { AGENT });
  expect(stdout).toMatch(/low-2 against low .*\n.*\n {2}Steps +\+0\.0 .* no detectable difference/);
  expect(stdout).toMatch(/high against low .*\n.*\n {2}Steps +\+2\.3 .* higher/);
  expect(stdout).not.toContain("out of time");
});

test("Ctrl-C ends the command's agent, prints what there is and exits 1, and the same command resumes", async () => {
  const { prepare, run, root, starts } = home();
  const { args, ...options } = await prepare(["--yes"], {
    AGENT: `[ "$EFFORT" = high ] || ${LEAVE_RUNNING}`,
  });
  const running = cli(["eval", ...args], options);
  await vi.waitUntil(() => existsSync(join(root, "pid")), 30_000);
  running.child.kill("SIGINT");
  expect(await running.exited()).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^1 of 2 attempts.*too few tasks\.\n$/s),
    stderr: expect.stringContaining("Interrupted"),
  });
  await expectEnded(root);
  expect([(await run()).report.finished, starts().length]).toEqual([2, 3]);
});
