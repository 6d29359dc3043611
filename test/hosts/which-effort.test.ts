import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { json } from "../fakes/server.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { CLI } from "../support/serve.ts";
import { ROOT } from "./programs.ts";
import { PATIENT, stage, statusOf, steer } from "./stage.ts";
import { terminal } from "./terminal.ts";

// Unlike the other host tests, these run with no maxEffort.

const [ASTRA, SOL, LUNA] = ["astra", "sol", "luna"].map((name) => `openai/gpt-6-${name}`);
const OPUS = "anthropic/claude-opus-5-5";
const SISYPHUS = "Sisyphus - ultraworker";
const highest = (_, labels) => labels.at(-1);

/** Someone with a Jev key and efforts in their configuration, who has yet to run `init`. */
async function user(version) {
  const s = await stage(version);
  const { box, host, jev, upstream } = s;
  const claude = await fakeAnthropic();
  symlinkSync(host.binary, join(box.home, "bin/opencode"));
  Object.assign(box.env, { JEV_API_KEY: jev.key, JEV_BASE_URL: jev.url, JEV_PREDICT: "false" });
  const at = (reasoningEffort) => ({ options: { reasoningEffort } });
  const config = {
    model: SOL,
    provider: {
      openai: {
        options: { baseURL: upstream.baseUrl, apiKey: "dummy" },
        models: { "gpt-6-sol": at("high"), "gpt-6-luna": at("none") },
      },
      anthropic: { options: { baseURL: claude.baseUrl, apiKey: "dummy" } },
    },
    agent: {
      quick: { mode: "primary", reasoningEffort: "low" },
      deep: { mode: "primary", reasoningEffort: "xhigh" },
      [SISYPHUS]: { mode: "primary" },
    },
  };
  const configure = (more) => host.configure({ ...config, ...more });
  configure();
  return {
    ...s,
    claude,
    configure,
    command: async (...args) => (await box.start(process.execPath, [CLI, ...args]).exited()).stdout,
    /** Sends the prompts in a new session. */
    async talk(prompts, pick) {
      const id = await host.session();
      for (const text of prompts) await host.prompt(id, text, pick);
      return id;
    },
    close: () => Promise.all([s.close(), claude.close()]),
  };
}

describe.each(["1.19.5", "2.2.5"])("under default settings, in OpenCode %s", (version) => {
  describe("after init", () => {
    let u;
    let init;
    beforeAll(async () => {
      u = await user(version);
      init = await u.command("init", "--yes");
      await u.host.serve();
    });
    afterAll(() => u.close());
    beforeEach(() => {
      u.forget();
      Object.assign(u.jev, { choose: (_, labels) => labels[0], intercept: undefined });
    });
    async function restartWith(options, config) {
      u.configure({ plugin: [[ROOT, { route: true, ...options }]], ...config });
      await u.host.serve();
    }

    test("a configured effort is routed from, up to the ceiling that init has named", async () => {
      await u.talk(["hello"]);
      expect(u.efforts()).toEqual(["low"]);

      u.jev.choose = highest;
      for (const [who, pick, own, ceiling] of [
        ["build", {}, "high", "high"],
        ["quick", { agent: "quick" }, "low", "medium"],
        ["deep", { agent: "deep" }, "xhigh", "xhigh"],
      ]) {
        expect(init).toMatch(new RegExp(`${who}.* routed\\. Own effort ${own}, range low to ${ceiling}`));
        const id = await u.talk(["hello"], pick);
        expect(await u.logged(id, 1)).toMatchObject([{ own_effort: own, effort: ceiling, source: "jev" }]);
      }
    });

    test("with nothing configured the ceiling is high, and a request for thought lifts it for its turn", async () => {
      u.jev.choose = highest;
      await u.talk(["hello", "think hard about it", "hello"], { model: ASTRA });
      expect(u.efforts()).toEqual(["high", "xhigh", "high"]);
      expectCacheHits(u.upstream.steps());
    });

    test.each([
      ["a configured effort", {}, "low"],
      ["a variant", { model: ASTRA, variant: "high" }, "high"],
    ])("/jev and a tag win over %s", async (_, pick, usual) => {
      const id = await u.talk(["hello", "[jev xhigh] hello"], pick);
      await steer(u, id, "max", { effort: "max" });
      await u.host.prompt(id, "hello", pick);
      u.jev.choose = highest;
      await steer(u, id, "cap medium", { cap: "medium" });
      await u.host.prompt(id, "hello", pick);
      expect(u.efforts()).toEqual([usual, "xhigh", "max", "medium"]);
      expectCacheHits(u.upstream.steps());
    });

    test("a tag steers opencode run", async () => {
      await u.host.run(["--title", "Test", "list files [jev max]"]);
      expect([u.efforts(), u.jev.calls]).toEqual([["max", "max"], []]);
    });

    test("with an expired key the rules decide, also for a user at none, and the notice says so", async () => {
      u.jev.intercept = (_, response) => json(response, 401, {}) ?? true;
      await u.talk(["hello"], { model: LUNA });
      const id = await u.talk(["list files"]);
      expect(u.efforts()).toEqual(["none", "high", "low"]);
      await vi.waitFor(
        async () => expect(JSON.stringify(await statusOf(u, id))).toMatch(/its key.*built-in rules/),
        PATIENT,
      );
    });

    test("compareWith compares turns over a configured effort, and report says why not under a variant", async () => {
      await restartWith({ compareWith: "high" });
      const held = await u.talk(["hello"], { variant: "low" });
      const compared = await u.talk(["one", "two", "three"]);
      await u.logged(compared, 3);
      expect(await u.command("report", "--session", held)).toMatch(/^No turn could be .* by a variant/);
      expect(await u.command("report", "--session", compared)).toMatch(/at high, over 3 turns/);
    });

    test("doctor names the bounds that hold, and one that matches no agent", async () => {
      const agents = { sisyphus: { minEffort: "max" }, explore: {}, biuld: {} };
      await restartWith({ agents, compareWith: undefined });
      const doctor = await u.command("doctor");
      expect(doctor).toMatch(new RegExp(`${SISYPHUS}: .* Own effort high, always max`));
      expect(doctor.match(/agents\.\w+ matches no agent/g)).toEqual(["agents.biuld matches no agent"]);
      const id = await u.talk(["hello"], { agent: SISYPHUS });
      expect(await u.logged(id, 1)).toMatchObject([{ agent: SISYPHUS, effort: "max" }]);
    });

    test("a baseEffort that a model lacks runs as its nearest, also with routing off", async () => {
      await restartWith({ baseEffort: "none" });
      const id = await u.talk(["hello"], { model: ASTRA });
      await steer(u, id, "off", { off: true });
      await u.host.prompt(id, "hello", { model: ASTRA });
      expect(await u.logged(id, 2)).toMatchObject(
        Array(2).fill({ own_effort: "low", effort: "low", sends: 1 }),
      );
    });

    test("with no key a chore runs at low, and doctor says that little else changes on Claude", async () => {
      Object.assign(u.box.env, { JEV_API_KEY: "", JEV_BASE_URL: "" });
      await restartWith({}, { model: OPUS });
      const prompts = ["Fix the bug", "Commit it and push", "Commit it, then find why it fails", "Yes"];
      await u.talk(prompts);
      await u.talk(prompts, { model: SOL });
      expect(u.claude.steps().map(({ effort }) => effort ?? "medium")).toEqual([
        "medium",
        "low",
        "medium",
        "medium",
      ]);
      expect(u.efforts()).toEqual(["high", "low", "high", "high"]);
      expectCacheHits(u.claude.steps());
      expect(await u.command("doctor")).toMatch(/little will change[\s\S]*With JEV_API_KEY/);
    });
  });

  test("a remembered variant holds, init offers it as baseEffort, and once it is cleared routing starts there", async () => {
    const u = closing(await user(version));
    const { box, host } = u;
    u.configure({ model: ASTRA });
    u.jev.choose = highest;
    const opencode = host.generation === 2 ? "opencode --standalone" : "opencode";
    const ui = terminal(box, ["sh", "-c", `${opencode}; "$0" "$1" init; ${opencode}`, process.execPath, CLI]);
    async function pickVariant(name) {
      await ui.enter("/variants", /variant[\s\S]*\/variants/);
      await ui.shows(/Select variant/);
      await ui.enter(name, new RegExp(`${name}[\\s\\S]*${name}`));
      await ui.hides(/Select variant/);
    }
    async function turn(text, count) {
      await ui.enter(text);
      await vi.waitFor(
        () => expect(box.log().filter(({ kind }) => kind === "step")[count]).toBeDefined(),
        PATIENT,
      );
      await ui.hides(/esc.*upt/);
    }

    await ui.shows(/GPT-6 Astra/);
    await pickVariant("xhigh");
    await ui.shows(/Astra.*xhigh/);
    ui.press("C-c");
    await ui.shows(/Set baseEffort.*\n?.*\[y\/N\]/);
    await ui.enter("y", /\] y/);
    await ui.shows(/picking "Default"[\s\S]*Write this\?/);
    await ui.enter("y", /this\? \[y\/N\] y/);
    await ui.shows(/Astra.*xhigh/);
    expect(readFileSync(join(box.home, ".config/opencode/opencode.json"), "utf8")).toMatch(
      /baseEffort": ?"xhigh/,
    );

    await turn("hello", 0);
    await ui.shows(/Your variant holds/);
    await pickVariant("Default");
    await turn("hello again", 1);
    expect(box.log().filter(({ kind }) => kind === "step")).toMatchObject([
      { effort: "xhigh", source: "pinned" },
      { effort: "xhigh", own_effort: "xhigh", source: "jev" },
    ]);
    expectCacheHits(u.upstream.steps());
  });
});
