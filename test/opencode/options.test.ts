import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withGlobalOptions } from "../../src/hosts/opencode/config/project-options.ts";
import { readSettings } from "../../src/settings/settings.ts";
import { ROOT } from "../hosts/programs.ts";
import { scratch } from "../support/scratch.ts";

test.each([
  [["plan"], 'agents must be an object such as {"plan"'],
  [null, "agents must be an object"],
  [{ plan: "high" }, "agents.plan must be an object with minEffort, maxEffort or both."],
  [{ plan: { minEffort: "huge" } }, "agents.plan.minEffort must be one of none, low,"],
  [{ plan: { max_effort: "low" } }, 'Did you mean "agents.plan.maxEffort"?'],
  [
    { plan: { minEffort: "high", maxEffort: "low" } },
    "agents.plan.minEffort must not be above its maxEffort.",
  ],
])("agents: %j is refused", (agents, message) => {
  expect(() => readSettings({ agents }, {})).toThrow(message);
});

test("agents takes any letter case", () => {
  expect(readSettings({ agents: { Plan: { minEffort: " HIGH" } } }, {}).agents).toEqual({
    plan: { minEffort: "high" },
  });
});

function withGlobal(config) {
  const home = scratch();
  mkdirSync(join(home, "opencode"));
  writeFileSync(join(home, "opencode/key"), 'a"key\r\n');
  writeFileSync(join(home, "opencode/opencode.json"), `\ufeff${JSON.stringify(config)}\r\n`);
  return (given) => withGlobalOptions(given, { XDG_CONFIG_HOME: home, KEY: "from-env" }, 1);
}

const options = {
  jevApiKey: "{file:key}",
  upstreamApiKey: "{env:KEY}",
  agents: { plan: { minEffort: "high" } },
};

test.each([
  { plugin: [[ROOT, options], ["opencode-jev-router-extras", { other: 1 }], "another"] },
  { plugins: [{ package: "git+https://example.com/opencode-jev-router.git#v1", options }] },
])("a project's enabled and agents are laid over the global entry (%#)", (config) => {
  expect(withGlobal(config)({ enabled: false, agents: { plan: { maxEffort: "xhigh" } } })).toEqual({
    jevApiKey: 'a"key',
    upstreamApiKey: "from-env",
    enabled: false,
    agents: { plan: { minEffort: "high", maxEffort: "xhigh" } },
  });
});

test("on OpenCode 2, the global entry is the one in OPENCODE_CONFIG_DIR", () => {
  const folder = scratch();
  writeFileSync(join(folder, "opencode.json"), JSON.stringify({ plugin: [[ROOT, { route: true }]] }));
  const variables = { XDG_CONFIG_HOME: scratch(), OPENCODE_CONFIG_DIR: folder };
  expect(withGlobalOptions({ enabled: true }, variables, 2)).toEqual({ route: true, enabled: true });
});

test("an entry with any other option gets no global key", () => {
  const given = { enabled: true, jevBaseUrl: "https://example.com" };
  expect(withGlobal({ plugin: [[ROOT, options]] })(given)).toEqual(given);
});
