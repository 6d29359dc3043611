import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { modelRecord } from "../../src/log/record.ts";
import { fakeDecisions } from "../fakes/decisions.ts";
import { byEvidence } from "../fakes/jev.ts";
import { closing } from "../support/scratch.ts";
import { PATIENT, PIXEL, stage } from "./stage.ts";

const AUTO = "jev-router/gpt-auto";
const [TERRA, SOL, ASTRA] = ["gpt-6.1-terra", "gpt-6.1-sol", "gpt-6-astra"];

/** The tier that the prompt names, or else the latest that the user named before. */
function byName(state, _, question) {
  if (question !== "tier") return byEvidence(state);
  return (
    /simple|medium|complex/.exec([state.prompt, ...state.earlier.map(({ text }) => text)].join())?.[0] ??
    "simple"
  );
}

const ran = ({ upstream }) => upstream.steps().map(({ body }) => body.model);
const choices = ({ box }, id, count) =>
  vi.waitFor(() => {
    const lines = box
      .log()
      .filter((line) => line.event === "JevModelDecision" && (!id || line.session === id));
    expect(lines).toHaveLength(count);
    return lines.map((line) => modelRecord.strict().parse(line));
  }, PATIENT);

describe.each(["1.19.5", "2.2.5"])("Auto in OpenCode %s", (version) => {
  let s;
  let id;
  let play;
  const tierCalls = () => s.jev.calls.filter((call) => call.body.questions.tier);
  const never = () => new Promise(() => {});

  beforeAll(async () => {
    s = await stage(version);
    play = s.upstream.model;
    s.configure({ jevTimeoutMs: 3000, auto: { maxInputChars: 2000, maxConcurrent: 1 } }, { model: AUTO });
    await s.host.serve();
  });
  afterAll(() => s.close());
  beforeEach(async () => {
    s.forget();
    s.jev.choose = byName;
    s.upstream.model = play;
    id = await s.host.session();
  });

  test("three prompts reach three models, each with routed effort and one wait", async () => {
    // A second directory gives the host a second copy of the plugin, which must not interfere.
    if (s.host.generation === 2)
      await s.host.prompt(await s.host.session(dirname(s.box.write("other/a.txt", ""))), "hello");
    s.forget();
    // The tier is not answered until the effort has been asked too.
    s.jev.choose = async (...args) => {
      await vi.waitFor(() =>
        expect(s.jev.calls.filter((call) => call.state.new_user_message)).toHaveLength(tierCalls().length),
      );
      return byName(...args);
    };
    for (const tier of ["simple", "medium", "complex"]) await s.host.prompt(id, `${tier}: list files`);
    expect(ran(s)).toEqual([TERRA, TERRA, SOL, SOL, ASTRA, ASTRA]);
    // The simple tier does not go below medium.
    expect(s.efforts()).toEqual(["high", "medium", "high", "low", "high", "low"]);
    expect(s.jev.calls).toHaveLength(9);
    expect((await choices(s, id, 3))[2]).toMatchObject({
      tier: "complex",
      model: `jev-router/${ASTRA}`,
      fallback: null,
    });
  });

  test.each([
    ["a timeout", never, "hello", {}, { fallback: "jev_timeout" }],
    ["a malformed answer", () => "enormous", "hello", {}, { fallback: "jev_invalid_output" }],
    [
      "an unsure simple",
      () => ({ choice: "simple", confidence: 0.7 }),
      "hello",
      {},
      { reason: "low_confidence" },
    ],
    ["an attachment", () => "simple", "hello", { image: PIXEL }, { reason: "attachments" }],
    ["cut text", () => "simple", "word ".repeat(500), {}, { reason: "prompt_cut" }],
  ])("%s gives medium", async (_, tier, text, options, line) => {
    s.jev.choose = (state, _, question) => (question === "tier" ? tier() : byEvidence(state));
    await s.host.prompt(id, text, options);
    expect([ran(s), await choices(s, id, 1)]).toMatchObject([[SOL], [{ tier: "medium", ...line }]]);
    expect(tierCalls()[0].raw.toString()).not.toContain("iVBOR");
    // A success, so that one case's failure and the next one's do not add up to an outage.
    s.jev.choose = byName;
    await s.host.prompt(id, "medium");
  });

  test("one prompt too many gives medium", async () => {
    const other = await s.host.session();
    s.jev.choose = async (state, ...rest) => {
      if (state.prompt === "complex first") await s.host.prompt(other, "complex second");
      return byName(state, ...rest);
    };
    await s.host.prompt(id, "complex first");
    expect([ran(s), await choices(s, other, 1)]).toMatchObject([
      [SOL, ASTRA],
      [{ reason: "too_many_calls" }],
    ]);
  });

  test("a follow-up inherits the task's weight, also after a restart", async () => {
    await s.host.prompt(id, "a medium task");
    await s.host.serve();
    await s.host.prompt(id, "a complex task");
    await s.host.prompt(id, "fix it");
    expect(ran(s)).toEqual([SOL, ASTRA, ASTRA]);
    expect(tierCalls()[2].state.earlier.slice(0, 2)).toEqual([
      { by: "assistant", text: "Done." },
      { by: "user", text: "a complex task" },
    ]);
  });

  test("a queued prompt and a subagent leave the running model alone", async () => {
    s.jev.choose = async (state, ...rest) => {
      if (state.tool_calls?.[0]?.name.match(/task|subagent/) && !s.queued) {
        s.queued = true;
        await s.host.submit(id, "complex, and queued", { delivery: "queue" });
        await choices(s, id, 2);
      }
      return byName(state, ...rest);
    };
    await s.host.prompt(id, "simple: delegate");
    await s.host.idle(id);
    expect([new Set(ran(s)), tierCalls().length, (await choices(s, id, 2))[1].reason]).toEqual([
      new Set([TERRA]),
      1,
      "queued",
    ]);
  });

  test("another model pauses it, through a restart, until Auto is chosen again", async () => {
    await s.host.prompt(id, "simple");
    await s.host.prompt(id, "complex", { model: "jev-router/gpt-6-luna" });
    await s.host.serve();
    await s.host.prompt(id, "complex", {
      model: s.host.generation === 1 ? "jev-router/gpt-6-luna" : undefined,
    });
    await s.host.prompt(id, "complex", { model: AUTO });
    expect(ran(s)).toEqual([TERRA, "gpt-6-luna", "gpt-6-luna", ASTRA]);

    const db = closing(new DatabaseSync(join(s.box.stateDir, "state.db")));
    const note = () => db.prepare("SELECT value FROM note WHERE key = ?").get(`session ${id}`)?.value;
    const model = `jev-router/${ASTRA}`;
    expect(JSON.parse(note())).toMatchObject({ routed: true, auto: { model, pickers: { build: [model] } } });
    await s.host.remove(id);
    await vi.waitFor(() => expect(note()).toBeUndefined(), PATIENT);
  });

  test("a manual choice supersedes a pending classification", async () => {
    s.jev.choose = (state, _, question) => (question === "tier" ? never() : byEvidence(state));
    const first = s.host.prompt(id, "complex");
    await vi.waitFor(() => expect(tierCalls()).toHaveLength(1), PATIENT);
    await Promise.all([first, s.host.prompt(id, "this instead", { model: "jev-router/gpt-6-luna" })]);
    expect([tierCalls()[0].abandoned, ran(s).at(-1), await choices(s, id, 0)]).toEqual([
      true,
      "gpt-6-luna",
      [],
    ]);
  });

  test("a large warm cache holds a downgrade back", async () => {
    await s.host.prompt(id, "medium");
    s.upstream.model = (request) => ({ ...play(request), inputTokens: 300_000 });
    for (const tier of ["simple", "medium", "simple"]) await s.host.prompt(id, tier);
    expect(ran(s)).toEqual([SOL, TERRA, SOL, SOL]);
    expect((await choices(s, id, 4))[3]).toMatchObject({
      tier: "simple",
      model: `jev-router/${SOL}`,
      reason: "warm_cache",
    });
  });

  test("no provider's key reaches the classifier, even with the first prompt", async () => {
    const fresh = closing(await stage(version));
    const { host, box, jev, upstream } = fresh;
    const keys = [
      "blue-table",
      "green-list",
      "gray-queue",
      "light-stack",
      "black-heap",
      "white-tree",
      "red-map",
    ];
    const [ours, configured, header, stored, variable, named, modelHeader] = keys;
    Object.assign(box.env, { GROQ_API_KEY: variable, GATEWAY: named });
    const models = { small: { headers: { "x-api-key": modelHeader } } };
    const provider = {
      "jev-router": { options: { apiKey: ours } },
      anthropic: { options: { apiKey: configured, headers: { authorization: `Bearer ${header}` } } },
      gateway: { npm: "@ai-sdk/openai", env: ["GATEWAY"], options: { baseURL: upstream.baseUrl }, models },
    };
    fresh.configure({}, { model: AUTO, provider });
    await host.login({ type: "api", key: stored });
    await host.serve();
    jev.choose = byName;
    await host.prompt(await host.session(), `why are ${keys.join(" and ")} refused in public`);
    const masked = `why are ${keys.map(() => "[redacted]").join(" and ")} refused in public`;
    expect(jev.calls.map(({ state }) => state.prompt ?? state.user_request)).toEqual([masked, masked]);
  });

  test("Decisions chooses among the user's models, and a refusal or a missing model gives medium", async () => {
    const own = closing(await stage(version));
    const openai = closing(
      await fakeDecisions({
        choose: (state, ...rest) => state.prompt !== "refuse" && byName(state, ...rest),
      }),
    );
    const models = { simple: "nobody/nothing", complex: `openai/${ASTRA}#xhigh` };
    const options = {
      openaiApiKey: openai.key,
      openaiBaseUrl: `${openai.url}/v1`,
      auto: { classifier: "openai", models },
    };
    const config = {
      model: AUTO,
      ...own.host.provider("openai", { baseURL: own.upstream.baseUrl, apiKey: "mine" }),
    };
    own.configure(options, config);
    await own.host.serve();
    const session = await own.host.session();
    for (const text of ["simple", "refuse", "complex"]) await own.host.prompt(session, text);
    expect([ran(own), own.efforts()]).toEqual([
      [SOL, SOL, ASTRA],
      ["high", "high", "xhigh"],
    ]);
    expect(await choices(own, session, 3)).toMatchObject([
      { reason: "model_unavailable" },
      { fallback: "jev_error" },
      { tier: "complex" },
    ]);
    expect(own.jev.calls.some((call) => call.body.questions.tier)).toBe(false);

    own.configure(
      { ...options, auto: { classifier: "openai", models: { ...models, medium: "openai/nothing" } } },
      { ...config, model: `jev-router/${SOL}` },
    );
    await own.host.serve();
    await own.host.prompt(session, "simple", own.host.generation === 1 ? { model: AUTO } : {});
    expect(await own.host.models("jev-router")).not.toContain("gpt-auto");
    expect([ran(own).at(-1), (await choices(own, session, 4))[3].reason]).toEqual([
      ASTRA,
      "fallback_unavailable",
    ]);
  });
});
