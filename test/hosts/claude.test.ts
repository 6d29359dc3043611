import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { scripted, shell } from "../fakes/script.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { served } from "../support/serve.ts";
import { program, versions } from "./programs.ts";
import { sandbox } from "./sandbox.ts";
import { stage } from "./stage.ts";

const QUIET = [
  "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
  "DISABLE_TELEMETRY",
  "DISABLE_ERROR_REPORTING",
  "DISABLE_AUTOUPDATER",
  "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
];
const byName = (state) => /low|medium|xhigh|max/.exec(state.user_request)?.[0] ?? "high";
const plays = (subagent) => scripted({ "list files": [shell("ls")], delegate: [subagent] });

async function inOpenCode(version) {
  const { box, host, jev, configure } = closing(await stage(version));
  const claude = closing(await fakeAnthropic({ model: plays(host.subagent("max: list files")) }));
  jev.choose = byName;
  configure({}, host.provider("anthropic", { baseURL: claude.baseUrl, apiKey: "dummy" }));
  await host.serve();
  const id = await host.session();
  const model = "anthropic/claude-opus-5-5";
  expect(await host.variants(model)).toContain("jev");
  return {
    claude,
    jev,
    say: (text, { effort = "jev", other } = {}) =>
      host.prompt(id, text, { model: other ? "anthropic/claude-sonnet-5-5" : model, variant: effort }),
    compact: () => host.compact(id, model),
    async restart(forget) {
      if (forget) rmSync(box.stateDir, { recursive: true });
      await host.serve();
    },
    told: async () => (await host.api("GET", `/session/${id}`)).metadata["jev-router"].warnings.join(),
  };
}

async function inClaudeCode() {
  const subagent = {
    tool: "Agent",
    args: {
      description: "Look",
      prompt: "max: list files",
      subagent_type: "general-purpose",
      run_in_background: false,
    },
  };
  const claude = closing(await fakeAnthropic({ model: plays(subagent) }));
  const proxy = await served({}, claude);
  const box = closing(await sandbox());
  proxy.jev.choose = byName;
  let resume = [];
  async function say(text, { effort, other } = {}) {
    const env = {
      ...Object.fromEntries(QUIET.map((name) => [name, "1"])),
      ANTHROPIC_BASE_URL: proxy.url,
      ANTHROPIC_API_KEY: "dummy",
      ENABLE_TOOL_SEARCH: "true",
    };
    const flags = [
      ...resume,
      ...(effort ? ["--effort", effort] : []),
      ...(other ? ["--model", "claude-sonnet-5-6"] : []),
    ];
    const { code, output } = await box
      .start(program("claude 2.1.358"), ["-p", text, ...flags, "--allowedTools", "Bash", "Agent"], { env })
      .exited();
    expect([code, box.outside.asked], output).toEqual([0, []]);
    resume = ["--continue"];
  }
  return {
    claude,
    jev: proxy.jev,
    say,
    compact: () => say("/compact"),
    restart: (forget) => proxy.restart({ env: forget && { JEV_STATE_DIR: join(proxy.home, "empty") } }),
    told: async () => proxy.told(),
  };
}

describe.each([
  ["OpenCode 1.19.5", () => inOpenCode("1.19.5")],
  ["OpenCode 2.2.5", () => inOpenCode("2.2.5")],
  ["Claude Code", inClaudeCode],
])("Claude in %s", (name, start) => {
  const efforts = ({ claude }) => claude.steps().map((step) => step.effort);
  const troubles = ({ claude }) => claude.requests.flatMap(({ error, dropped = [] }) => error ?? dropped);

  test("three turns with a restart, a subagent and a compaction", async () => {
    const c = await start();
    await c.say("low: list files");
    await c.restart();
    await c.say("xhigh: list files");
    await c.say("low: delegate");
    expect(efforts(c)).toEqual(["low", "low", "xhigh", "xhigh", "low", "max", "max", "low"]);
    expectCacheHits(c.claude.steps().filter((step) => step.effort !== "max"));
    await c.compact();
    expect([c.jev.calls.length, troubles(c)]).toEqual([4, []]);
    await c.say("xhigh: list files");
    expect(efforts(c).slice(-2)).toEqual(["xhigh", "xhigh"]);
    // OpenCode 1 and Claude Code carry one reply's thinking into the new history, where no signature can fit,
    // with or without a router. Nothing signed since may be lost.
    expect(c.claude.steps().at(-1).dropped).toEqual(
      { "Claude Code": [2], "OpenCode 1.19.5": [1] }[name] ?? [],
    );
    if (name !== "Claude Code") expect(await c.told()).toBe("");
    expectCacheHits(c.claude.steps().slice(-2));
  });

  test("a switch to high, and then to another Claude model", async () => {
    const c = await start();
    await c.say("low: list files");
    await c.say("low: list files", { effort: "high" });
    expectCacheHits(c.claude.steps());
    expect([efforts(c), troubles(c)]).toEqual([["low", "low", "high", "high"], []]);
    await c.say("max: list files", { other: true, effort: name === "Claude Code" ? "high" : "jev" });
    expect([efforts(c).slice(4), c.claude.steps().at(-1).body.model]).toEqual([
      // Claude Code still states the effort that was typed, so that holds.
      Array(2).fill(name === "Claude Code" ? "high" : "max"),
      expect.stringContaining("sonnet"),
    ]);
    expect(c.claude.requests.filter((each) => each.error)).toEqual([]);
    expectCacheHits(c.claude.steps().slice(4));
  });

  test("with the state folder deleted midway it completes, says so, and is cached again", async () => {
    const c = await start();
    await c.say("low: list files");
    await c.restart(true);
    await c.say("max: list files");
    await c.say("low: list files");
    expect(efforts(c)).toEqual(["low", "low", "max", "max", "low", "low"]);
    expectCacheHits(c.claude.steps().slice(2));
    await vi.waitFor(async () => expect(await c.told()).toContain("record of it is gone"));
  });
});

test.each(versions("1.19.5", "1.18.29"))(
  "OpenCode %s offers the variant only to one who has Claude",
  async (version) => {
    const { box, host } = closing(await stage(version));
    const anthropic = async () =>
      (await host.api("GET", "/config/providers")).providers.find(({ id }) => id === "anthropic");
    await host.serve();
    expect(await anthropic()).toBeUndefined();
    box.env.ANTHROPIC_API_KEY = "dummy";
    await host.serve();
    const { models } = await anthropic();
    expect(Object.keys(models["claude-opus-5"].variants)).toContain("jev");
    expect(Object.values(models).filter(({ limit }) => !limit.context)).toEqual([]);
  },
);
