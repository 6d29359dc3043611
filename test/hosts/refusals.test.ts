import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { anyUpdate, failing, refusing, stripping, updatesIn } from "../fakes/gateway.ts";
import { asksForSummary, textOf } from "../fakes/script.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { byName } from "../support/users.ts";
import { PATIENT, stage } from "./stage.ts";

describe.each(["1.19.5", "2.2.5"])("OpenCode %s", (version) => {
  let s;
  let claude;
  const answered = (upstream = s.upstream) => upstream.steps().filter(({ usage }) => usage);
  const efforts = (upstream) => answered(upstream).map(({ effort }) => effort);

  beforeAll(async () => {
    s = await stage(version);
    claude = await fakeAnthropic({ model: s.upstream.model });
    s.jev.choose = byName;
    s.configure(
      { predict: false },
      s.host.provider("anthropic", { baseURL: claude.baseUrl, apiKey: "dummy" }),
    );
    await s.host.serve();
  });
  afterAll(() => Promise.all([s.close(), claude.close()]));
  beforeEach(() => {
    s.forget();
    claude.requests.length = 0;
    s.upstream.gateway = claude.gateway = undefined;
  });

  test("three conversations with one prompt each run at their own effort", async () => {
    const ids = [];
    for (const variant of [undefined, "max", "low"]) {
      ids.push(await s.host.session());
      await s.host.prompt(ids.at(-1), "review the diff", { variant });
    }
    await s.host.prompt(ids[0], "go on");
    expect(efforts()).toEqual(["high", "max", "low", "high"]);
    expectCacheHits([answered()[0], answered()[3]]);
  });

  test.each([
    ["GPT", "jev-router/gpt-6-astra", "default"],
    ["Claude", "anthropic/claude-opus-5-5", "jev"],
  ])("on %s a first prompt is undone and resent at other efforts", async (family, model, routed) => {
    const upstream = family === "Claude" ? claude : s.upstream;
    const id = await s.host.session();
    await s.host.prompt(id, "xhigh work", { model, variant: routed });
    for (const variant of ["max", "low"]) {
      await s.host.undo(id);
      await s.host.prompt(id, "xhigh work", { model, variant });
    }
    await s.host.prompt(id, "medium work", { model, variant: routed });
    expect(efforts(upstream)).toEqual(["xhigh", "max", "low", "medium"]);
    expectCacheHits(answered(upstream).slice(2));
    expect(upstream.requests.flatMap(({ error, dropped = [] }) => error ?? dropped)).toEqual([]);
  });

  test.each([400, 422, "no body", "under a 200", "first event"])(
    "a refusal (%s) is not seen",
    async (placing) => {
      const id = await s.host.session();
      await s.host.prompt(id, "max works at first");
      await s.host.prompt(id, "low");
      s.upstream.gateway = refusing(({ body }) => updatesIn(body).includes("high"), placing);
      await s.host.prompt(id, "high");
      s.upstream.gateway = undefined;
      await s.host.prompt(id, "high");
      expect(efforts()).toEqual(["max", "low", "low", "high"]);
      expectCacheHits(answered());
      expect((await s.logged(id, 4))[2]).toMatchObject({
        effort: "low",
        reason: "update_refused",
        outcome: "completed",
        sends: 2,
      });
    },
  );

  test("the user's own error is shown, and changes nothing", async () => {
    const id = await s.host.session();
    await s.host.prompt(id, "low");
    s.upstream.gateway = refusing(() => true, 400, "Bad configuration_update.");
    const reply = await s.host.prompt(id, "max");
    expect(JSON.stringify(reply ?? (await s.host.messages(id)))).toContain("Bad configuration_update.");
    expect((await s.logged(id, 2))[1]).toMatchObject({ outcome: "failed", reason: null });
    s.upstream.gateway = undefined;
    await s.host.prompt(id, "xhigh");
    expect(updatesIn(answered().at(-1).body)).toEqual(["low", "max", "xhigh"]);
  });

  test("a task with an outage in it runs to its end, with its cache and its efforts", async () => {
    const id = await s.host.session();
    const outage = { from: 0, until: 0 };
    s.upstream.gateway = (request, response) => {
      if (answered().length === 1 && !outage.from)
        Object.assign(outage, { from: Date.now(), until: Date.now() + 9000 });
      return failing(() => Date.now() < outage.until, 500)(request, response);
    };
    await s.host.prompt(id, "xhigh: break things");
    expect(efforts()).toEqual(["xhigh", "low", "low"]);
    expectCacheHits(answered());
    expect(s.box.log().findLast(({ outcome }) => outcome === "failed")).toMatchObject({
      session: id,
      sends: 2,
    });
  });

  test("once a gateway answers updates that it took with a 500, the conversation goes on without them", async () => {
    const id = await s.host.session();
    const pick = { model: "anthropic/claude-opus-5-5", variant: "jev" };
    await s.host.prompt(id, "low", pick);
    claude.gateway = failing(anyUpdate, 500);
    await s.host.prompt(id, "low", pick);
    expect(answered(claude).map(({ body }) => updatesIn(body))).toEqual([["low"], []]);
  });

  test("a refusal that quotes the request is not judged by the words in it", async () => {
    const id = await s.host.session();
    await s.host.prompt(id, "low");
    s.upstream.gateway = (request, response) =>
      refusing(
        ({ body }) => updatesIn(body).includes("xhigh"),
        400,
        `Invalid: ${request.raw}`,
      )(request, response);
    await s.host.prompt(id, "xhigh: why do I get insufficient_quota");
    expect(efforts()).toEqual(["low", "low"]);
  });

  test("a gateway that takes no Claude updates is remembered", async () => {
    claude.gateway = refusing(anyUpdate, 400, "invalid beta flag");
    const id = await s.host.session();
    for (const text of ["low", "max", "low", "xhigh"])
      await s.host.prompt(id, text, { model: "anthropic/claude-sonnet-5-5", variant: "jev" });
    expect([answered(claude).length, claude.requests.filter(({ refused }) => refused).length]).toEqual([
      4, 2,
    ]);
    expectCacheHits(answered(claude));
    expect((await s.logged(id, 4))[3].reason).toBe("updates_unsupported");
  });

  test("a gateway that strips updates is found, and the log tells what ran", async () => {
    s.upstream.gateway = stripping;
    const id = await s.host.session();
    for (const text of ["max", "low"]) await s.host.prompt(id, text, { model: "jev-router/gpt-6-sol" });
    expect(await s.logged(id, 2)).toMatchObject(
      efforts().map((effort) => ({ effort, reason: "updates_stripped" })),
    );
    expect(s.upstream.checks.filter(({ body }) => body.model === "gpt-6-sol")).toHaveLength(1);
  });
});

test("on OpenCode 2, a routed Claude conversation goes on with thinking off", async ({ onTestFinished }) => {
  const s = await stage("2.2.5");
  const claude = await fakeAnthropic({ model: s.upstream.model });
  onTestFinished(() => Promise.all([s.close(), claude.close()]));
  s.jev.choose = byName;
  s.configure({}, s.host.provider("anthropic", { baseURL: claude.baseUrl, apiKey: "dummy" }));
  await s.host.serve();
  const id = await s.host.session();
  for (const variant of ["jev", "none"])
    await s.host.prompt(id, "low", { model: "anthropic/claude-haiku-5-5", variant });
  expect(claude.requests.at(-1)).toMatchObject({
    error: undefined,
    body: { thinking: { type: "disabled" } },
  });
  const line = { reason: "thinking_mode", outcome: "completed" };
  await vi.waitFor(() => expect(s.box.log().at(-1)).toMatchObject(line), PATIENT);
});

test("on OpenCode 2, a refusal over a WebSocket is not seen", async ({ onTestFinished }) => {
  const s = await stage("2.2.5");
  onTestFinished(s.close);
  s.configure({}, s.host.provider("openai", { baseURL: s.upstream.baseUrl, apiKey: "mine" }));
  s.upstream.validationError = ({ items }) =>
    updatesIn({ input: items }).includes("low") && { message: "Nein." };
  const { code } = await s.host.run(["-m", "openai/gpt-6-astra#jev", "list files"]);
  const answered = s.upstream.steps().filter(({ error }) => !error);
  expect([code, answered]).toMatchObject([0, Array(2).fill({ effort: "high", socket: true })]);
  expect(s.box.log().at(-1)).toMatchObject({ reason: "update_refused", outcome: "completed", sends: 2 });
});

describe("on OpenCode 2, a compaction whose updates are refused three times", () => {
  const native = { compaction: { type: "native" } };
  test.for([
    ["with a 400", "openai", {}, 400],
    ["on Claude", "anthropic", {}, 400],
    ["in native compaction", "openai", { ...native, transport: "http" }, 400],
    ["over a WebSocket", "openai", native],
  ])("%s goes without them at the next try", async ([, provider, settings, placing], { onTestFinished }) => {
    const s = await stage("2.2.5");
    const claude = await fakeAnthropic({ model: s.upstream.model });
    onTestFinished(() => Promise.all([s.close(), claude.close()]));
    const [upstream, model] =
      provider === "openai" ? [s.upstream, "gpt-6-astra"] : [claude, "claude-opus-5-5"];
    s.jev.choose = byName;
    s.configure({}, s.host.provider(provider, { baseURL: upstream.baseUrl, apiKey: "mine", ...settings }));
    await s.host.serve();
    const id = await s.host.session();
    for (const text of ["max", "low"])
      await s.host.prompt(id, text, { model: `${provider}/${model}`, variant: "jev" });
    await s.logged(id, 2);

    upstream.requests.length = 0;
    if (placing) upstream.gateway = refusing(anyUpdate, placing);
    else
      upstream.validationError = ({ items }) => updatesIn({ input: items }).length > 0 && { message: "No." };
    for (const _ of "abcd") await s.host.compact(id);

    expect((await s.host.messages(id)).findLast(({ type }) => type === "compaction").status).toBe(
      "completed",
    );
    expect(upstream.requests.map(({ usage }) => Boolean(usage))).toEqual([false, false, false, true]);
    const { effort, headers, socket } = upstream.requests[3];
    expect([effort, Boolean(socket)]).toEqual([undefined, !placing]);
    expect(headers["anthropic-beta"] ?? "").not.toContain("mid-conversation-output-config");
    await vi.waitFor(
      () =>
        expect(s.box.log().at(-1)).toMatchObject({
          kind: "side",
          effort: null,
          reason: "update_refused",
          outcome: "completed",
        }),
      PATIENT,
    );
  });
});

test.for(["http", "websocket"])(
  "on OpenCode 2 over %s, a refused background compaction is not taken for the running step",
  async (transport, { onTestFinished }) => {
    const s = await stage("2.2.5");
    onTestFinished(s.close);
    s.configure(
      { predict: false, route: true, jevTimeoutMs: 60_000 },
      {
        model: "openai/gpt-6-astra",
        experimental: { background_compaction: true },
        compaction: { keep: { tokens: 1 } },
        ...s.host.provider("openai", { baseURL: s.upstream.baseUrl, apiKey: "mine", transport }),
      },
    );
    const play = s.upstream.model;
    s.upstream.model = (request) => ({ ...play(request), inputTokens: 720_000 });
    s.upstream.gateway = refusing(({ body }) => asksForSummary(textOf(body.input.at(-1).content)));
    await s.host.serve();
    const id = await s.host.session();
    // From its second step on, the conversation is long enough. That step is still being classified at the refusal.
    s.jev.choose = async (...args) => {
      if (s.jev.calls.length === 2) {
        await vi.waitFor(
          () => expect(s.upstream.requests.some(({ refused }) => refused)).toBe(true),
          PATIENT,
        );
        await sleep(500);
      }
      return byName(...args);
    };
    await s.host.prompt(id, "max: list files");
    expect(await s.logged(id, 2)).toMatchObject([
      { effort: "max", outcome: "completed" },
      { effort: "low", outcome: "completed" },
    ]);

    // A step's own refusal is still its own.
    s.upstream.gateway = undefined;
    s.upstream.validationError = ({ items }) =>
      updatesIn({ input: items }).includes("xhigh") && { message: "No." };
    await s.host.prompt(id, "xhigh");
    const resent = { effort: "low", outcome: "completed", reason: "update_refused" };
    await vi.waitFor(() => expect(s.box.log().at(-1)).toMatchObject(resent), PATIENT);
  },
);
