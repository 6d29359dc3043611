import { describe, expect, test } from "vitest";
import { anyUpdate, refusing, updatesIn } from "../fakes/gateway.ts";
import { json } from "../fakes/server.ts";
import { SPELLINGS, WIRES, withUsers } from "../support/users.ts";

const errors = ({ requests }) => requests.flatMap(({ error, dropped = [] }) => error ?? dropped);
/** The effort that the first prompt was answered at, as a later request tells it. */
const openedAt = ({ sent }) => updatesIn(sent.body)[0];

describe.each(WIRES)("on %s", (wire) => {
  test.each([
    ["their own ids", (name) => ({ conversationId: name })],
    ["no ids", () => ({})],
  ])("three conversations with one prompt and %s each run at their own effort", async (_, named) => {
    const { user, upstream } = await withUsers(wire);
    // With ids they even get the same answers, so that for Claude their histories stay equal.
    if (!named("a").conversationId) upstream.model = () => ({ text: `Answer ${upstream.requests.length}.` });
    const clients = [
      user(named("a")),
      user({ ...named("b"), pin: "max" }),
      user({ ...named("c"), pin: "low" }),
    ];
    const efforts = async (text) => {
      const results = [];
      for (const client of clients) results.push((await client.say(text)).sent);
      return results;
    };
    const first = await efforts("review the diff");
    expect(first.map(({ effort }) => effort)).toEqual(["high", "max", "low"]);
    for (const text of ["and again", "once more"]) {
      for (const [n, sent] of (await efforts(text)).entries())
        expect(sent.items.slice(0, first[n].items.length)).toEqual(first[n].items);
    }
    expect(errors(upstream)).toEqual([]);
  });

  test.each([0, 2])(
    "after %i earlier turns, a prompt is undone and resent at other efforts",
    async (turns) => {
      const { user, upstream } = await withUsers(wire);
      const client = user({ conversationId: "a" });
      for (let n = 0; n < turns; n++) await client.say("look").then(() => client.say());
      const efforts = [(await client.say("xhigh")).sent.effort];
      for (const pin of ["max", "low", undefined, "max"])
        efforts.push((await client.resend({ pin })).sent.effort);
      expect(efforts).toEqual(["xhigh", "max", "low", "xhigh", "max"]);

      const last = upstream.requests.at(-1).items;
      expect((await client.say("medium")).sent.items.slice(0, last.length)).toEqual(last);
      expect(errors(upstream)).toEqual([]);
    },
  );

  test("one user's effort cap does not touch another who sent the same prompt", async () => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = refusing((request) => anyUpdate(request) && request.headers["x-api-key"] === "capped");
    const [free, capped] = [user({ key: "free" }), user({ key: "capped" })];
    for (const text of ["max", "max again", "max once more"]) {
      expect(openedAt(await free.say(text))).toBe("max");
      expect((await capped.say(text)).answered).toBe(true);
    }
    expect(errors(upstream)).toEqual([]);
  });

  test("a first request never takes another conversation's record", async () => {
    const { user, jev } = await withUsers(wire);
    await user({ conversationId: "a" }).say("hi");
    jev.choose = () => "low";
    expect((await user({ conversationId: "b" }).say("hi")).line).toMatchObject({
      effort: "low",
      lineage_status: "new",
    });
    expect((await user({ key: "another" }).say("hi")).line.source).toBe("jev");
  });

  test("a classifier's failure on a first request does not decide a later conversation", async () => {
    const { user, jev } = await withUsers(wire, { fallbackEffort: "high" });
    jev.intercept = (_, response) => json(response, 422, {}) ?? true;
    expect((await user().say("hi")).line).toMatchObject({ effort: "high", source: "fallback" });
    [jev.intercept, jev.choose] = [undefined, () => "low"];
    expect((await user().say("hi")).line).toMatchObject({ effort: "low", source: "jev" });
    expect((await user().say("hi")).line).toMatchObject({ effort: "low", source: "repeat" });
  });

  test.each([
    ["a fork", { conversationId: "a" }, { conversationId: "fork" }],
    ["a rotated token", { key: "old" }, { key: "new" }],
  ])("%s takes the opening whose reply it holds", async (_, before, after) => {
    const { user, upstream } = await withUsers(wire);
    const client = user();
    await client.say("max", before);
    await user({ conversationId: "later", pin: "low" }).say("max");
    expect(openedAt(await client.say("low", after))).toBe("max");
    expect(errors(upstream)).toEqual([]);
  });

  test.each([
    ["another key", { key: "stranger" }],
    ["the same key", { conversationId: "other" }],
  ])(
    "an unrouted conversation that is resumed with %s takes nothing from one that began alike",
    async (_, call) => {
      const { user, upstream, notices } = await withUsers(wire);
      const resumed = user(call);
      await resumed.say("max look", { intent: { kind: "not_routed" }, effort: "low" });
      await user().say("max look", { effort: "xhigh" });
      const { sent, line } = await resumed.say("medium", { effort: "low" });
      expect([updatesIn(sent.body), (sent.body.reasoning ?? sent.body.output_config).effort]).toEqual([
        ["medium"],
        "low",
      ]);
      expect([errors(upstream), notices, line.sends]).toEqual([[], [], 1]);
    },
  );

  test("where the reply has nothing unique, only the same credential takes an opening", async () => {
    const { user } = await withUsers(wire);
    const client = user({ conversationId: "a" });
    await client.say("max");
    const history = [...client.history, { role: "assistant", content: "Done." }];
    const goOn = (call) => Object.assign(user(call), { history }).say("low");
    expect(openedAt(await goOn({ key: "stranger" }))).toBe("low");
    expect(openedAt(await goOn({ conversationId: "fork" }))).toBe("max");
  });

  test.each([true, false])(
    "a fork knows its opening by a streamed reply too (with a tool call: %s)",
    async (calls) => {
      const { user, upstream } = await withUsers(wire);
      const prompt = calls ? "max look" : "max";
      const client = user();
      const { text } = await client.say(prompt, { body: { stream: true } });
      client.reply = SPELLINGS[wire].replyIn(upstream.requests[0].reply);
      expect([text.slice(0, 6), openedAt(await client.say("low", { key: "new" }))]).toEqual([
        "event:",
        "max",
      ]);
    },
  );

  test.each([
    ["has not opted in", { intent: { kind: "not_routed" } }],
    [
      "went unrouted",
      {
        sessionHistory: {
          unrouted: { model: wire === "messages" ? "claude-opus-5-6" : "gpt-6-astra", effort: "" },
        },
      },
    ],
  ])("a conversation that %s ignores another's opening", async (_, call) => {
    const { user, upstream } = await withUsers(wire);
    await user({ conversationId: "routed" }).say("max");
    const client = user({ conversationId: "plain" });
    await client.say("max", { intent: { kind: "not_routed" } });
    expect(updatesIn((await client.say("low", call)).sent.body)).not.toContain("max");
    expect(errors(upstream)).toEqual([]);
  });

  test("a conversation that began under shadow ignores another's opening", async () => {
    const { user, upstream, restart } = await withUsers(wire, { shadow: true });
    const client = user({ conversationId: "watched" });
    await client.say("max");
    await restart({ shadow: false });
    await user({ conversationId: "routed" }).say("max");
    expect(updatesIn((await client.say("low")).sent.body)).toEqual(["low"]);
    expect(errors(upstream)).toEqual([]);
  });
});

test("the cache key names a conversation that has no session id", async () => {
  const { user, jev } = await withUsers("responses");
  await user().say("hi", { body: { prompt_cache_key: "a" } });
  jev.choose = () => "low";
  expect((await user().say("hi", { body: { prompt_cache_key: "b" } })).layout).toBe("developer low user");
});

test("subagents that share a session id and a prompt are told apart", async () => {
  const { user, jev } = await withUsers("messages");
  const agent = (id) => user({ headers: { "x-claude-code-session-id": "s", "x-claude-code-agent-id": id } });
  await agent("a").say("hi");
  jev.choose = () => "low";
  expect((await agent("b").say("hi")).sent.effort).toBe("low");
});

test("a fork that is no longer opted in keeps its opening, if the host says that it was routed", async () => {
  const { user } = await withUsers("messages");
  const client = user();
  await client.say("max", { conversationId: "original" });
  const fork = { conversationId: "fork", intent: { kind: "not_routed" }, sessionHistory: { routed: true } };
  expect(updatesIn((await client.say("low", fork)).sent.body)).toEqual(["max", "medium"]);
});
