import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { explainStep } from "../../src/log/explain.ts";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { scripted, shell } from "../fakes/script.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";
import { ROOT } from "./programs.ts";
import { PATIENT, stage, statusOf, steer } from "./stage.ts";

describe.each(["1.19.5", "2.2.5"])("steering in OpenCode %s", (version) => {
  test("compareWith splits the turns, with their subagents and no cache miss, and report compares them", async () => {
    const s = closing(await stage(version));
    const { host, box, jev, upstream } = s;
    jev.choose = () => "low";
    s.configure({ compareWith: "high", predict: false });
    await host.serve();
    for (const _ of "abcd") {
      const id = await host.session();
      upstream.requests.length = 0;
      for (let turn = 0; turn < 9; turn++) await host.prompt(id, "list files");
      expectCacheHits(upstream.steps());
      await host.prompt(id, "delegate");
    }

    const steps = () => box.log().filter(({ kind }) => kind === "step");
    await vi.waitFor(() => expect(steps()).toHaveLength(4 * (9 * 2 + 4)), PATIENT);
    const turns = [...Map.groupBy(steps(), (line) => line.compared_turn).values()].map((lines) =>
      [...new Set(lines.map(({ arm, effort }) => `${arm} ${effort}`))].join(),
    );
    const [routed, fixed] = ["routed low", "fixed high"].map(
      (each) => turns.filter((t) => t === each).length,
    );
    expect(routed + fixed).toBe(40);
    // The host's session ids are random. Fewer than 7 of 40 comes up about once in 100,000 runs.
    expect(Math.min(routed, fixed)).toBeGreaterThan(6);
    expect(jev.calls).toHaveLength(steps().filter(({ arm }) => arm === "routed").length);

    const { stdout } = await cli(["report", "--json", join(box.stateDir, "decisions.jsonl")]).exited();
    expect(JSON.parse(stdout).comparison).toMatchObject({ effort: "high", turns: { routed, fixed } });
  });

  test("a project's agents keep their bounds, under /jev, through a restart", async () => {
    const s = closing(await stage(version));
    const { host, box, jev, upstream } = s;
    const { tool, args } = host.subagent("look around");
    const explore = { tool, args: { ...args, [tool === "task" ? "subagent_type" : "agent"]: "explore" } };
    upstream.model = scripted({ "send a scout": [explore] });
    jev.choose = (_, labels) => (labels.includes("medium") ? "medium" : labels[0]);
    // The project repeats no key, and the global file has a comment and a reference.
    const global = { ...s.options, jevApiKey: "{env:MY_KEY}", agents: { plan: { minEffort: "high" } } };
    box.env.MY_KEY = jev.key;
    s.configure({}, { plugin: undefined });
    box.write(".config/opencode/opencode.jsonc", `// Mine\n${JSON.stringify({ plugin: [[ROOT, global]] })}`);
    box.write("project/opencode.json", { plugin: [[ROOT, { agents: { explore: { maxEffort: "low" } } }]] });
    await host.serve();
    const id = await host.session();

    await host.prompt(id, "think", { agent: "plan" });
    await host.prompt(id, "send a scout", { agent: "build" });
    // OpenCode 2 may take a second step for the reminder that it adds on a change of agent.
    expect(s.efforts().join(" ")).toMatch(/^(?:high )+medium low medium$/);
    await vi.waitFor(() => {
      const steps = box.log().filter(({ kind }) => kind === "step");
      expect(new Set(steps.map((line) => `${line.agent} ${line.parent_session} ${line.source}`))).toEqual(
        new Set(["plan null jev", "build null jev", `explore ${id} pinned`]),
      );
    }, PATIENT);

    s.forget();
    await steer(s, id, "floor xhigh", { floor: "xhigh" });
    await host.serve();
    await host.prompt(id, "send a scout");
    expect(s.efforts()).toEqual(["xhigh", "xhigh", "xhigh"]);
    await vi.waitFor(
      async () =>
        expect(await statusOf(s, id)).toMatchObject({
          steering: { floor: "xhigh" },
          efforts: { medium: 2, xhigh: 2 },
        }),
      PATIENT,
    );
  });

  test("enabled: false in a project asks no classifier, Auto included, and keeps the cache", async () => {
    const s = closing(await stage(version));
    const { host, box, jev, upstream } = s;
    s.configure({ baseEffort: "xhigh" });
    await host.serve();
    const id = await host.session();
    await host.prompt(id, "list files");
    box.write("project/opencode.json", { plugin: [[ROOT, { enabled: false }]] });
    await host.serve();
    await host.prompt(id, "list files again");
    expectCacheHits(upstream.steps());

    await host.prompt(await host.session(), "hello", { model: "jev-router/gpt-auto" });
    expect(s.efforts()).toEqual(["high", "low", "xhigh", "xhigh", "xhigh"]);
    expect([jev.calls.length, upstream.steps().at(-1).body.model]).toEqual([2, "gpt-6.1-sol"]);
  });

  test("on the user's own model, one turn's effort needs no routing, and off returns to their own", async () => {
    const s = closing(await stage(version));
    const { host, upstream } = s;
    const openai = host.provider("openai", { baseURL: upstream.baseUrl, apiKey: "mine" });
    s.configure({}, { ...openai, model: "openai/gpt-6-astra" });
    await host.serve();
    const id = await host.session();
    await host.prompt(id, "hello");
    await steer(s, id, "max", { effort: "max" });
    await host.prompt(id, "list files");
    await host.prompt(id, "thanks");
    await host.prompt(id, "routed", { variant: "jev" });
    await steer(s, id, "off", { off: true });
    await host.prompt(id, "no longer", { variant: "jev" });
    expect(s.efforts()).toEqual([undefined, "max", "max", "medium", "high", "medium"]);
    expectCacheHits(upstream.steps());
  });

  test("on Claude, an effort given in mid-turn waits for the next prompt", async () => {
    const s = closing(await stage(version));
    const { host, jev } = s;
    const claude = closing(await fakeAnthropic({ model: scripted({ "list files": [shell("ls")] }) }));
    const anthropic = host.provider("anthropic", { baseURL: claude.baseUrl, apiKey: "dummy" });
    s.configure({ route: true, jevTimeoutMs: 60_000 }, { ...anthropic, model: "anthropic/claude-opus-5-5" });
    await host.serve();
    const id = await host.session();
    jev.intercept = async () => {
      jev.intercept = undefined;
      await steer(s, id, "max", { effort: "max" });
    };
    for (const text of ["list files", "list files again", "thanks"]) await host.prompt(id, text);

    expect(claude.steps().map(({ effort }) => effort)).toEqual(["high", "high", "max", "max", "high"]);
    expectCacheHits(claude.steps());
    const [routed, whole] = ["on your prompt · jev 90%", "set for the whole turn"];
    await vi.waitFor(async () => {
      const { recent } = await statusOf(s, id);
      expect(recent.map(explainStep)).toEqual([routed, whole, "your /jev", whole, routed]);
    }, PATIENT);
  });
});
