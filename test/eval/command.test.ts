import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { fakeOpenCode } from "../fakes/opencode.ts";
import { ROOT } from "../hosts/programs.ts";
import { record } from "../report/demo-log.ts";
import { readLog } from "../support/log.ts";
import { closing, scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";

/** An OpenCode whose `run` notes how it was started, and logs $STEPS at the arm's effort. $SERVER answers questions. */
const HOST = `#!${process.execPath}
const fs = require("node:fs");
const { argv, env } = process;
if (argv[2] === "--version") console.log("1.19.5");
if (argv[2] === "serve") console.log("listening on " + env.SERVER), process.stdin.resume();
if (argv[2] === "run") {
  const options = JSON.parse(env.OPENCODE_CONFIG_CONTENT).plugin.at(-1)[1];
  fs.appendFileSync(env.HOME + "/starts", JSON.stringify({ argv, env, options }) + "\\n");
  fs.mkdirSync(options.stateDir, { recursive: true });
  for (const step of JSON.parse(env.STEPS))
    fs.appendFileSync(options.decisionsLogPath, JSON.stringify({ ...step, effort: options.maxEffort }) + "\\n");
}`;
const GLOBAL = ".config/opencode/opencode.json";
const listing = (options) => ({ plugin: [[ROOT, options]] });

function home(files = {}, check = "true") {
  const root = realpathSync(scratch());
  function write(name, content) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), typeof content === "string" ? content : JSON.stringify(content), {
      mode: 0o755,
    });
  }
  const task = { "task/task.json": { prompt: "Fix it.", folder: "files", check }, "task/files/a": "" };
  for (const entry of Object.entries({
    "repo/.git": "",
    "repo/app/a": "",
    ...task,
    ...files,
  }))
    write(...entry);
  const fixed = ["--opencode", join(root, "opencode"), "--arms", "high,routed", "--repeats", "1", "--json"];
  return {
    write,
    starts: () => readLog(join(root, "starts")),
    async evaluate(args, { steps = [{}], ...env } = {}) {
      env.SERVER = closing(await fakeOpenCode(root)).url;
      write("opencode", HOST);
      const ended = await cli(["eval", join(root, "task"), ...fixed, ...args], {
        cwd: join(root, "repo/app"),
        env: { HOME: root, PATH: "/usr/bin:/bin", STEPS: JSON.stringify(steps.map(record)), ...env },
      }).exited();
      return { ...ended, report: ended.stdout && JSON.parse(ended.stdout) };
    },
  };
}

test("attempts run with compareWith off and routing on, and a change to those is no new run", async () => {
  const { evaluate, starts, write } = home({
    [GLOBAL]: listing({ compareWith: "low", enabled: false, route: false, jevRetries: 3 }),
  });
  expect((await evaluate(["-y"], { JEV_COMPARE_WITH: "low", JEV_ENABLED: "false" })).code).toBe(0);
  expect(starts()).toHaveLength(2);
  for (const { options, env } of starts()) {
    expect(options).toMatchObject({ jevRetries: 3, enabled: true, route: true });
    expect([options.compareWith, env.JEV_COMPARE_WITH]).toEqual([undefined, undefined]);
  }
  write(GLOBAL, listing({ jevRetries: 3 }));
  expect(await evaluate([])).toMatchObject({ code: 0, stderr: expect.stringContaining("is complete") });
});

test("a project's entry is laid over the global one, as the plugin lays it", async () => {
  const { evaluate, starts } = home({
    [GLOBAL]: listing({ jevRetries: 3 }),
    "repo/opencode.json": listing({ jevRetries: 9 }),
    "repo/app/opencode.json": listing({ agents: {} }),
  });
  await evaluate(["-y"]);
  expect(starts().map(({ options }) => options.jevRetries)).toEqual([3, 3]);
});

test.each([
  ["the default", { model: "openai/gpt-6-sol" }],
  ["the first agent's", { model: "openai/gpt-5", agent: { build: { model: "openai/gpt-6-sol" } } }],
])("runs the user's model where that is %s", async (_, config) => {
  const { stderr } = await home({ [GLOBAL]: config }).evaluate([]);
  expect(stderr).toContain("with openai/gpt-6-sol#jev and");
  expect(stderr).not.toContain("instead");
});

test.each([
  [{ model: "openai/gpt-5" }, /openai\/gpt-5 cannot be compared, because only GPT-6.* runs instead/],
  [{ model: "jev-router/gpt-auto" }, /gpt-auto cannot be compared, because .*arm auto.* runs instead/],
  [{ enabled_providers: [] }, /You have no default model\. jev-router\/gpt-6-astra runs instead/],
])("with %j, says before it asks that another model runs", async (config, message) => {
  const { stderr } = await home({ [GLOBAL]: config }).evaluate([]);
  expect(stderr).toMatch(message);
  expect(stderr).toMatch(/--model[\s\S]*Pass --yes/);
});

test.each([
  ["openai/gpt-5", /because only GPT-6/],
  ["gpt-6-sol", /provider\/model/],
])("refuses --model %s with the cause", async (model, message) => {
  expect(await home().evaluate(["--model", model])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(message),
  });
});

test("names the agents whose requests it cannot see", async () => {
  const agent = { explore: { model: "openai/gpt-5" }, general: { model: "openai/gpt-6-luna" } };
  const { stderr } = await home({ [GLOBAL]: { agent } }).evaluate([]);
  expect(stderr).toMatch(/neither counted nor capped: explore \(openai\/gpt-5\)\.\n/);
});

test.each([
  ["strips updates", [{}, { reason: "updates_stripped" }], /takes no effort updates, or removes them/],
  ["refuses them", [{ reason: "update_refused" }], /no step was routed/],
  ["has a pinned agent", [{ source: "pinned" }, { source: "held" }], /no step was routed/],
])("the routed arm is an error in a set-up that %s", async (_, steps, error) => {
  const { code, report } = await home().evaluate(["-y"], { steps });
  expect([code, report.finished, report.errors]).toMatchObject([
    1,
    1,
    [{ arm: "routed", error: expect.stringMatching(error) }],
  ]);
});

test("a subagent's upstream that takes no updates does not spoil an attempt", async () => {
  const steps = [{}, { parent_session: "ses_a", session: "ses_b", reason: "updates_unsupported" }];
  expect((await home().evaluate(["-y"], { steps })).report.finished).toBe(2);
});

test("a check that cannot run is an error, and one that fails is not solved", async () => {
  const { report, stderr } = await home({}, "pytset -q").evaluate(["-y"]);
  expect([report.finished, stderr]).toEqual([
    0,
    expect.stringMatching(/check command could not run\n.*pytset/),
  ]);
  expect((await home({}, "./app || exit 1").evaluate(["-y"])).report.arms).toMatchObject(
    Array(2).fill({ attempts: 1, solves: 0 }),
  );
});
