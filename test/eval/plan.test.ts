import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../hosts/programs.ts";
import { home, TASK, writeFiles } from "./home.ts";

const GLOBAL = ".config/opencode/opencode.json";
const listing = (options) => ({ plugin: [[ROOT, options]] });

test("eval shows the attempts, the cap and the risk, and starts nothing without a yes", async () => {
  const { evaluate, starts } = home();
  expect(await evaluate()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/run: 2, .*\$10\.00.*unattended.*Pass --yes/s),
  });
  expect(starts()).toEqual([]);
});

test.each([
  ["--arms low", /at least two/],
  ["--arms low,constructor", /no arm "constructor"/],
  ["--arms none,low --model openai/gpt-6-astra", /has no effort "none"/],
  ["--cap free", /--cap must be an amount/],
  ["--model openai/gpt-5", /because only GPT-6/],
  ["--model gpt-6-sol", /provider\/model/],
  ["--opencode ./gone", /gave no version/],
])("eval refuses %s, and says why", async (flags, message) => {
  expect((await home().evaluate(flags.split(" "))).stderr).toMatch(message);
});

test("arms take turns at going first, and an arm that is named twice gets a number", async () => {
  const { run } = home({ "tasks/two/task.json": { ...TASK, folder: "../one/files" } });
  const { stderr } = await run(["--arms", "low, Low", "--repeats", "2"]);
  expect(stderr.match(/(?<=^\[\d\/8\] \w+, ).*/gm).join(" ")).toBe("low low-2 low-2 low low-2 low low low-2");
});

test("the arm auto runs Auto's model, and no-predict runs yours without prediction", async () => {
  const { run, root, starts } = home();
  await run(["--arms", "auto,no-predict"], { AGENT: 'echo "$*" >> ~/arguments' });
  expect(readFileSync(join(root, "arguments"), "utf8")).toMatch(
    /jev-router\/gpt-auto\n.*gpt-6-sol --variant jev\n$/,
  );
  expect(starts()[1].predict).toBe(false);
});

test("attempts run with compareWith off and routing on, and a change to those is no new run", async () => {
  const { root, run, starts } = home({
    [GLOBAL]: listing({ compareWith: "low", enabled: false, route: false, jevRetries: 3 }),
  });
  const variables = { JEV_COMPARE_WITH: "low", JEV_ENABLED: "false", AGENT: 'test -z "$JEV_COMPARE_WITH"' };
  expect((await run([], variables)).report.finished).toBe(2);
  for (const options of starts()) {
    expect(options).toMatchObject({ jevRetries: 3, enabled: true, route: true });
    expect(options).not.toHaveProperty("compareWith");
  }
  writeFiles(root, { [GLOBAL]: listing({ jevRetries: 3 }) });
  expect(await run()).toMatchObject({ code: 0, stderr: expect.stringContaining("is complete") });
});

test("attempts get a project's options laid over the global ones, as the plugin lays them", async () => {
  const { run, starts } = home({
    [GLOBAL]: listing({ jevRetries: 3 }),
    "repo/opencode.json": listing({ jevRetries: 9 }),
    "repo/app/opencode.json": listing({ agents: {} }),
  });
  await run();
  expect(starts().map(({ jevRetries }) => jevRetries)).toEqual([3, 3]);
});

test.each([
  ["the default", { model: "openai/gpt-6-sol" }],
  ["the first agent's", { model: "openai/gpt-5", agent: { build: { model: "openai/gpt-6-sol" } } }],
])("eval runs the user's model where that is %s", async (_, config) => {
  const { stderr } = await home({ [GLOBAL]: config }).evaluate();
  expect(stderr).toContain("with openai/gpt-6-sol#jev and");
  expect(stderr).not.toContain("instead");
});

test.each([
  [{ model: "openai/gpt-5" }, /openai\/gpt-5 cannot be compared, because only GPT-6.* runs instead/],
  [{ model: "jev-router/gpt-auto" }, /gpt-auto cannot be compared, because .*arm auto.* runs instead/],
  [{ enabled_providers: [] }, /You have no default model\. jev-router\/gpt-6-astra runs instead/],
])("with the configuration %j, eval says before it asks that another model runs", async (config, message) => {
  expect((await home({ [GLOBAL]: config }).evaluate()).stderr).toMatch(message);
});

test("eval names the agents whose requests it cannot count", async () => {
  const agent = { explore: { model: "openai/gpt-5" }, general: { model: "openai/gpt-6-luna" } };
  const { stderr } = await home({ [GLOBAL]: { agent } }).evaluate();
  expect(stderr).toMatch(/neither counted nor capped: explore \(openai\/gpt-5\)\.\n/);
});

test("a task with a link to a folder above it is refused before anything runs", async () => {
  const { run, starts } = home({ "tasks/one/files/up": "-> .." });
  expect((await run()).stderr).toMatch(/^\S*files\/up is a link to .* Remove the link\.\n$/);
  expect(starts()).toEqual([]);
});
