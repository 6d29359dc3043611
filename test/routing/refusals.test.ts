import { describe, expect, onTestFinished, test, vi } from "vitest";
import { anyUpdate, FAILURES, failing, PLACINGS, refusing, updatesIn, WORDINGS } from "../fakes/gateway.ts";
import { json, sse } from "../fakes/server.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { WIRES, withUsers } from "../support/users.ts";

const effortIs = (effort) => (request) => updatesIn(request.body).includes(effort);
const hasOwnFault = ({ body }) => body.wrong === true;
const answered = (upstream) => upstream.requests.filter(({ usage }) => usage);

function anHourLater() {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 61 * 60_000 });
  onTestFinished(() => vi.useRealTimers());
}

describe.each(WIRES)("on %s", (wire) => {
  const refusals = [
    ...WORDINGS.map((message) => [400, message]),
    ...Object.keys(PLACINGS).flatMap((placing) => (placing === "500" ? [] : [[placing, WORDINGS[0]]])),
  ];

  test.each(refusals)("a refusal (%s, %s) never reaches the client, and costs no cache", async (...how) => {
    const { user, upstream, restart } = await withUsers(wire);
    upstream.gateway = refusing(effortIs("max"), ...how);
    const client = user();
    await client.say("low");
    const { answered: ok, line } = await client.say("max");
    expect([ok, line]).toMatchObject([
      true,
      { effort: "low", verdict: "max", source: "held", reason: "update_refused", outcome: "completed" },
    ]);
    await restart();
    expect(updatesIn((await client.resend()).sent.body)).toEqual(["low"]);
    expect(updatesIn((await client.say("high")).sent.body)).toEqual(["low", "high"]);
    expect(upstream.requests.filter(({ refused }) => refused)).toHaveLength(1);
    expectCacheHits(answered(upstream));
  });

  test("a refused effort gives way to the nearest for an hour, for that key and model alone", async () => {
    const { user, upstream, notices } = await withUsers(wire);
    upstream.gateway = refusing(
      (request) => effortIs("max")(request) && request.headers["x-api-key"] === "capped",
    );
    await user({ key: "capped" }).say("max one");
    expect((await user({ key: "capped" }).say("max two")).line).toMatchObject({
      effort: "xhigh",
      source: "jev",
      reason: "update_refused",
    });
    expect((await user({ key: "free" }).say("max")).sent.effort).toBe("max");
    upstream.gateway = undefined;
    anHourLater();
    expect((await user({ key: "capped" }).say("max three")).sent.effort).toBe("max");
    expect(notices).toEqual([expect.stringContaining("refused"), expect.stringContaining("again")]);
  });

  test("an effort that works for others is avoided only where it was refused", async () => {
    const { user, upstream } = await withUsers(wire);
    await user({ conversationId: "a" }).say("max");
    upstream.gateway = refusing((request) => effortIs("max")(request) && request.raw.includes("odd"));
    const odd = user({ conversationId: "b" });
    await odd.say("max odd");
    expect((await odd.say("max")).sent.effort).toBe("xhigh");
    expect((await user({ conversationId: "c" }).say("max")).sent.effort).toBe("max");
  });

  test.each([
    ["two efforts", WORDINGS[0], ["low", "max"]],
    ["one effort twice, in so many words", WORDINGS[6], ["max", "max"]],
  ])("refusing %s leaves an upstream at the user's own effort for an hour", async (_, message, efforts) => {
    const { user, upstream, jev, notices } = await withUsers(wire);
    upstream.gateway = refusing(anyUpdate, 400, message);
    const client = user();
    for (const effort of [...efforts, "low", "max"]) await client.say(effort, { effort: "high" });
    expect([upstream.requests.length, jev.calls.length]).toEqual([6, 2]);
    expect(answered(upstream).map(({ effort }) => effort)).toEqual(Array(4).fill("high"));
    expectCacheHits(answered(upstream));
    expect((await client.say("low", { effort: "xhigh" })).line).toMatchObject({
      effort: "xhigh",
      reason: "updates_unsupported",
    });
    expect((await client.say("max", { effort: "xhigh", pin: "low" })).sent.effort).toBe("low");
    expect(notices.at(-1)).toContain("your own effort");

    upstream.gateway = undefined;
    anHourLater();
    expect([(await client.say("max", { effort: "xhigh" })).sent.effort, notices.join()]).toEqual([
      "max",
      expect.stringContaining("Effort updates reach"),
    ]);
  });

  test("where updates have worked, two refused efforts are not taken for a refusal of all", async () => {
    const { user, upstream, notices } = await withUsers(wire);
    await user().say("low");
    upstream.gateway = refusing((request) => effortIs("max")(request) || effortIs("xhigh")(request));
    await user().say("max");
    await user().say("xhigh");
    expect(notices.map((notice) => /refused to change \S+ to (\w+)/.exec(notice)?.[1])).toEqual([
      "max",
      "xhigh",
    ]);
  });

  test("a side request that is sent plainer leaves the conversation's record alone", async () => {
    const { user, upstream } = await withUsers(wire);
    const client = user({ conversationId: "one" });
    await client.say("max");
    upstream.gateway = refusing(anyUpdate);
    await client.resend({ intent: { kind: "side" } });
    upstream.gateway = undefined;
    expect(updatesIn((await client.resend()).sent.body)).toEqual(["max"]);
  });

  test("a pinned effort that is refused gives way to the nearest, and is not sent at every step", async () => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = refusing(effortIs("max"));
    const client = user();
    await client.say("low");
    await client.say("go", { pin: "max" });
    const { line } = await client.say("go", { pin: "max" });
    expect(line).toMatchObject({ effort: "xhigh", source: "pinned", reason: "update_refused" });
    expect(upstream.requests.filter(({ refused }) => refused)).toHaveLength(1);
  });

  test.each([
    ["medium", "high"],
    ["high", "high"],
  ])("bounds of %s to %s that are refused are left only towards the own effort", async (min, max) => {
    const { user, upstream } = await withUsers(wire);
    const client = user({ conversationId: "one" });
    const effort = "low";
    await client.say("max", { effort });
    upstream.gateway = refusing((request) => ["medium", "high"].includes(updatesIn(request.body).at(-1)));
    for (const pin of ["medium", "high"]) await client.say("go", { effort, pin });
    const { sent, line } = await client.say("max", { effort, bounds: { min, max } });
    expect([sent.effort, line.effort, line.reason]).toEqual(["low", "low", "update_refused"]);
  });

  test("a conversation is not sent twice at every step once a gateway has begun to refuse updates", async () => {
    const { user, upstream } = await withUsers(wire);
    await user({ conversationId: "earlier" }).say("low");
    upstream.gateway = refusing(anyUpdate, 400, WORDINGS[6]);
    const client = user({ conversationId: "later" });
    for (const prompt of ["low one", "max two", "low three"]) await client.say(prompt);
    expect(upstream.requests.filter(({ refused }) => refused)).toHaveLength(1);
  });

  test("an undo keeps an update that has worked, whatever a later refusal said", async () => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = refusing(effortIs("max"), 400, WORDINGS[6]);
    const client = user({ conversationId: "one" });
    await client.say("high");
    const first = client.history;
    await client.say("max");
    client.history = first;
    expect(updatesIn((await client.resend()).sent.body)).toEqual(["high"]);
    client.reply = [];
    expect(updatesIn((await client.say("high, and more")).sent.body)).toEqual(["high"]);
  });

  test("a process that has seen only refusals keeps an update that worked for another", async () => {
    const { user, upstream, restart } = await withUsers(wire);
    const client = user({ conversationId: "one" });
    await client.say("high");
    await restart();
    upstream.gateway = refusing(effortIs("max"), 400, WORDINGS[6]);
    for (const name of "ab") await user({ conversationId: name }).say("max");
    expect((await user().say("low")).line.reason).toBe("updates_unsupported");
    expect(updatesIn((await client.resend()).sent.body)).toEqual(["high"]);
  });

  test("once an upstream is known to answer updates with a 500, one that has no reply is withdrawn", async () => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = refusing(anyUpdate, 500);
    const client = user({ conversationId: "one" });
    await client.say("high");
    for (const effort of ["low", "max"]) {
      const other = user({ conversationId: effort });
      await other.say(effort);
      for (const _ of "ab") await other.resend();
    }
    expect((await client.say("high, and more")).status).toBe(200);
  });

  test.each([503, 504, 529])("an outage with %i after a restart costs no answered update", async (status) => {
    const { user, upstream, restart } = await withUsers(wire);
    const client = user();
    await client.say("max");
    await restart();
    upstream.gateway = (_, response) => Boolean(json(response, status, {}) ?? true);
    await client.say("low");
    for (const _ of "abcd") await client.resend();
    upstream.gateway = undefined;
    expect(updatesIn((await client.resend()).sent.body)).toEqual(["max", "low"]);
  });

  test("one effort that is refused twice does not turn routing off", async () => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = refusing(effortIs("max"));
    await Promise.all(["a", "b"].map((name) => user().say(`max ${name}`)));
    expect((await user().say("low")).sent.effort).toBe("low");
  });

  test("turning routing off never touches a conversation whose updates were answered", async () => {
    const { user, upstream, restart } = await withUsers(wire);
    const old = user();
    await old.say("low");
    await restart();
    upstream.gateway = refusing((request) => anyUpdate(request) && request.raw.includes("new"));
    for (const effort of ["xhigh", "max"]) await user().say(`${effort} new`);
    expect((await user().say("low new")).line.reason).toBe("updates_unsupported");
    expect(updatesIn((await old.say("high")).sent.body)).toEqual(["low", "high"]);
  });

  test.each(["configuration_update", "system", "anthropic-beta", WORDINGS[6], "Invalid effort level"])(
    "the client's own error, which mentions %j, comes back as it was and changes nothing",
    async (message) => {
      const { user, upstream, notices } = await withUsers(wire);
      upstream.gateway = refusing(hasOwnFault, 400, message);
      const client = user();
      await client.say("low");
      const refused = await client.say("max", { body: { wrong: true } });
      for (const effort of ["low", "max"]) await user().say(effort, { body: { wrong: true } });
      expect([refused.status, refused.text, refused.line.outcome]).toEqual([
        400,
        JSON.stringify({ error: { message } }),
        "failed",
      ]);
      expect(updatesIn((await client.resend()).sent.body)).toEqual(["low", "max"]);
      expect([(await user().say("xhigh")).sent.effort, notices]).toEqual(["xhigh", []]);
    },
  );

  test("the client gets the first refusal, whole, unless that one was about our update", async () => {
    const { user, upstream } = await withUsers(wire);
    const padding = "x".repeat(200_000);
    upstream.gateway = (_, response) =>
      json(response, 400, { id: upstream.requests.length, padding }) ?? true;
    expect((await user().say("low")).text).toBe(JSON.stringify({ id: 1, padding }));

    const [ours, theirs] = [refusing(anyUpdate), refusing(hasOwnFault, 422, "Your own fault.")];
    upstream.gateway = (...args) => ours(...args) || theirs(...args);
    expect(await user().say("max", { body: { wrong: true } })).toMatchObject({
      status: 422,
      text: expect.stringContaining("Your own fault."),
    });
  });

  test.each([
    [400, '{"error":{"code":"context_length_exceeded"}}'],
    [400, '{"error":{"message":"prompt is too long: 1000001 tokens"}}'],
    [200, sse({ type: "error", error: { type: "overloaded_error" } })],
    [200, sse({ type: "error", error: { code: "server_is_overloaded" } })],
    [429, "{}"],
    [403, "{}"],
    [401, "{}"],
    [500, "{}"],
  ])("a %i that says %s is not resent", async (status, text) => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = (_, response) => response.writeHead(status).end(text);
    expect(await user().say("max")).toMatchObject({ status, text, line: { outcome: "failed" } });
    expect(upstream.requests).toHaveLength(1);
  });

  test("a passing server error in a stream costs no answered update", async () => {
    const { user, upstream } = await withUsers(wire);
    const client = user();
    await client.say("low");
    upstream.gateway = (request, response) =>
      anyUpdate(request) && response.writeHead(200).end(sse({ type: "error", error: { type: "api_error" } }));
    expect((await client.say("max")).answered).toBe(false);
    upstream.gateway = undefined;
    expect(updatesIn((await client.resend()).sent.body)).toEqual(["low", "max"]);
  });

  test.each([400, "first event", "under a 200"])(
    "nor does one passing error in any words (%s)",
    async (placing) => {
      const { user, upstream, notices } = await withUsers(wire);
      const client = user();
      await client.say("low");
      upstream.gateway = refusing(() => upstream.requests.length === 2, placing, "Connection reset");
      const { answered: ok, sent, line } = await client.say("low");
      expect([ok, updatesIn(sent.body), line.reason, notices]).toEqual([true, ["low"], null, []]);
      expectCacheHits(answered(upstream));
    },
  );

  test("an error that quotes the request is not judged by the user's words", async () => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = (request, response) =>
      anyUpdate(request) && (json(response, 422, { detail: [{ input: request.body }] }) ?? true);
    expect((await user().say("Handle rate_limit_exceeded and prompt is too long.")).answered).toBe(true);
  });

  test("an overload is still known as one where the user has pasted such an error", async () => {
    const { user, upstream } = await withUsers(wire);
    const error = { type: "error", error: { type: "overloaded_error" } };
    upstream.gateway = (_, response) => response.writeHead(200).end(sse(error));
    await user().say("What is an overloaded_error");
    expect(upstream.requests).toHaveLength(1);
  });

  test.each(Object.keys(FAILURES))(
    "where any update fails (%s), the client's second retry goes without, and the upstream is learned",
    async (how) => {
      const { user, upstream } = await withUsers(wire);
      upstream.gateway = failing(anyUpdate, how);
      const client = user();
      for (const effort of ["low", "max"]) {
        const tries = [await client.say(effort), await client.resend(), await client.resend()];
        expect(tries.map((each) => each.answered)).toEqual([false, false, true]);
      }
      expect(upstream.requests).toHaveLength(6);
      expect((await client.say("xhigh")).line).toMatchObject({
        reason: "updates_unsupported",
        outcome: "completed",
      });
    },
  );

  test("an outage in which streams begin and then fail costs no answered update", async () => {
    const { user, upstream, restart } = await withUsers(wire);
    const client = user();
    await client.say("max");
    await restart();
    upstream.gateway = failing(() => true, "second event");
    await client.say("low");
    for (let retry = 0; retry < 12; retry++) await client.resend();
    upstream.gateway = undefined;
    expect(updatesIn((await client.resend()).sent.body)[0]).toBe("max");
  });

  test("nor is such an outage blamed on a new update", async () => {
    const { user, upstream, notices } = await withUsers(wire);
    upstream.gateway = failing(() => true, "second event");
    const client = user();
    await client.say("max");
    for (const _ of "abcd") await client.resend();
    upstream.gateway = undefined;
    expect([(await user({ conversationId: "new" }).say("max")).sent.effort, notices]).toEqual(["max", []]);
  });

  test("the failures of a prompt do not count against the one that replaces it", async () => {
    const { user, upstream, restart, notices } = await withUsers(wire);
    const client = user();
    await client.say("max");
    await restart();
    const { history, reply } = client;
    upstream.gateway = failing(({ raw }) => raw.includes("forbidden"), 403);
    await client.say("low forbidden");
    for (const _ of "abcd") await client.resend();
    Object.assign(client, { history, reply });
    expect([updatesIn((await client.say("low")).sent.body), notices]).toEqual([["max", "low"], []]);
  });

  test("a side request's failure does not count against its step", async () => {
    const { user, upstream } = await withUsers(wire);
    const side = { intent: { kind: "side" } };
    const client = user();
    upstream.gateway = failing(anyUpdate, 500);
    await client.say("max");
    upstream.gateway = failing(() => true, 404);
    await client.resend(side);
    upstream.gateway = failing(anyUpdate, 500);
    expect([(await client.resend()).status, (await client.resend()).status]).toEqual([500, 200]);
  });

  test("the effort that failed is the one to be avoided, though a further prompt got another", async () => {
    const { user, upstream, notices } = await withUsers(wire);
    upstream.gateway = failing(effortIs("max"), 403);
    const client = user();
    await client.say("max");
    await client.resend();
    upstream.gateway = failing(anyUpdate, 403);
    expect((await client.say("xhigh")).answered).toBe(true);
    expect(notices).toEqual([expect.stringContaining("to max effort")]);
  });

  test("a short outage after a restart costs no answered update", async () => {
    const { user, upstream, restart } = await withUsers(wire);
    const client = user();
    await client.say("max");
    await restart();
    upstream.gateway = failing(() => true, 500);
    await client.say("max");
    for (const _ of "abcd") await client.resend();
    upstream.gateway = undefined;
    await client.resend();
    expect(upstream.requests.map(({ body }) => updatesIn(body))).toEqual(Array(7).fill(["max"]));
  });

  test("an effort that the user picked earlier still runs after a refusal", async () => {
    const { user, upstream } = await withUsers(wire);
    const client = user({ hasVariants: true });
    const picked = { pin: "max", effort: "max" };
    await client.say("low");
    await client.say("go on", picked);
    upstream.gateway = refusing(effortIs("max"));
    expect((await client.say("more", picked)).sent.effort).toBe("max");
  });

  test("an outage leaves a conversation without updates its request-level effort", async () => {
    const { user, upstream } = await withUsers(wire);
    const client = user({ hasVariants: true });
    const picked = { pin: "medium" };
    const before = (await client.say("one", picked)).sent.body;
    upstream.gateway = failing(() => true, 500);
    await client.say("two", picked);
    await client.resend(picked);
    upstream.gateway = undefined;
    const { reasoning, output_config } = (await client.resend(picked)).sent.body;
    expect([reasoning, output_config]).toEqual([before.reasoning, before.output_config]);
  });

  test("a success starts the count of failures again", async () => {
    const { user, upstream } = await withUsers(wire);
    await user().say("low");
    const client = user({ conversationId: "two" });
    client.history = [{ role: "user", content: "max" }];
    for (const fails of [true, true, true, true, false, true, false]) {
      upstream.gateway = failing(() => fails, 500);
      expect(updatesIn((await client.resend()).sent.body)).toEqual(["max"]);
    }
  });

  test("a prompt that is merged into the failed one counts as a retry", async () => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = failing(anyUpdate, 403);
    const client = user();
    const statuses = [];
    for (const content of ["max", "max\ngo on", "max\ngo on\nplease"]) {
      client.history = [{ role: "user", content }];
      statuses.push((await client.resend()).status);
    }
    expect(statuses).toEqual([403, 403, 200]);
  });

  test("a further prompt after a failure counts as a retry", async () => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = failing(anyUpdate, 500);
    const client = user();
    const tries = [await client.say("max"), await client.say("max, please"), await client.say("max?")];
    expect(tries.map(({ status }) => status)).toEqual([500, 500, 200]);
  });

  test("an outage blames no update", async () => {
    const { user, upstream, notices } = await withUsers(wire);
    upstream.gateway = refusing(() => true, 500);
    const client = user();
    await client.say("max");
    for (const _ of "ab") await client.resend();
    upstream.gateway = undefined;
    expect([(await client.resend()).sent.effort, notices]).toEqual(["max", []]);

    upstream.gateway = refusing(() => true, 500);
    await client.say("low");
    for (const _ of "abc") expect(updatesIn((await client.resend()).sent.body)).toEqual(["max", "low"]);
  });

  test.each([400, 500])(
    "answered updates that are refused later (%i) are given up, for good",
    async (placing) => {
      const { user, upstream, restart, notices } = await withUsers(wire);
      const client = user();
      await client.say("max");
      await restart();
      upstream.gateway = refusing(anyUpdate, placing);
      let result = await client.say("low");
      for (let retry = 0; retry < 12 && placing === 500 && !result.answered; retry++)
        result = await client.resend();
      expect([result.answered, updatesIn(result.sent.body)]).toEqual([true, []]);
      expect(notices.join()).toContain("given up");
      upstream.gateway = undefined;
      await restart();
      expect(updatesIn((await client.say("high")).sent.body)).toEqual(["high"]);
    },
  );

  test("an effort that the user picked runs, or its own error comes back", async () => {
    const { user, upstream } = await withUsers(wire);
    const client = user({ hasVariants: true });
    await client.say("low");
    const picked = { pin: "max", effort: "max" };
    upstream.gateway = refusing(({ raw }) => raw.includes('"effort":"max"'), 400, "Not on your plan.");
    expect((await client.say("go on", picked)).text).toContain("Not on your plan.");
    upstream.gateway = refusing(effortIs("max"));
    expect(await client.resend(picked)).toMatchObject({ sent: { effort: "max" }, line: { effort: "max" } });
  });

  test("a client that leaves after a refusal starts no generation", async () => {
    const { user, upstream } = await withUsers(wire);
    const leaving = new AbortController();
    upstream.gateway = (_, response) =>
      response.writeHead(400).write("{", () => setTimeout(() => leaving.abort(), 50)) || true;
    await expect(user().say("max", { signal: leaving.signal })).rejects.toThrow();
    expect(upstream.requests).toHaveLength(1);
  });
});

describe("Claude's thinking", () => {
  const dropsBetas = refusing(
    ({ body }) => anyUpdate({ body }) || body.thinking.block_binding,
    400,
    "Extra inputs",
  );
  const compact = (client) => (client.history = [{ role: "user", content: "A summary." }]);

  test("a drop that the gateway refuses is not stored, so the client can recover by itself", async () => {
    const { user, upstream, notices } = await withUsers("messages");
    upstream.gateway = dropsBetas;
    const client = user();
    await client.say("low");
    compact(client);
    expect((await client.say("max")).text).toContain("bound to a different conversation");
    client.history[1].content.shift();
    expect((await client.resend()).answered).toBe(true);
    expect((await client.say("low")).sent.body.thinking).toEqual({ type: "adaptive" });
    expect(notices.join()).not.toContain("thinking");
  });

  test("a drop that was stored and is refused later is taken back, and the updates stay", async () => {
    const { user, upstream } = await withUsers("messages");
    const client = user();
    await client.say("low");
    compact(client);
    expect((await client.say("max")).line).toMatchObject({ reason: "record_lost", effort: "max" });
    upstream.gateway = refusing(({ body }) => body.thinking.block_binding);
    client.history[1].content.shift();
    await client.say("low");
    const before = upstream.requests.length;
    expect(updatesIn((await client.say("high")).sent.body)).toEqual(["max", "low", "high"]);
    expect(upstream.requests).toHaveLength(before + 1);
  });

  test("the drop is found behind a gateway that rewords the error", async () => {
    const { user, upstream } = await withUsers("messages");
    const client = user();
    await client.say("low");
    compact(client);
    upstream.gateway = refusing(({ body }) => !body.thinking.block_binding);
    expect(await client.say("max")).toMatchObject({ answered: true, sent: { effort: "max" } });
  });

  test("the drop is never asked for beside between_tools", async () => {
    const { user, upstream } = await withUsers("messages");
    const client = user();
    await client.say("low");
    compact(client);
    await client.say("max");
    await client.say("high", { body: { thinking: { type: "between_tools" } } });
    const asked = upstream.requests.map(({ body }) => body.thinking).filter((each) => each.block_binding);
    expect(new Set(asked.map(({ type }) => type))).toEqual(new Set(["adaptive"]));
    expect(upstream.requests.at(-1).body.thinking).toEqual({ type: "between_tools" });
  });
});

test.each([5, 10, 11, 12])(
  "an outage of %i 500s after a restart costs Claude no thinking",
  async (failures) => {
    const { user, upstream, restart, notices } = await withUsers("messages");
    const client = user();
    await client.say("max");
    await restart();
    upstream.gateway = failing(() => true, 500);
    await client.say("low");
    for (let failed = 1; failed < failures; failed++) await client.resend();
    upstream.gateway = undefined;
    const { sent } = await client.resend();
    expect([updatesIn(sent.body)[0], sent.dropped]).toEqual(["max", []]);
    expect(notices.join()).not.toMatch(/thinking|given up/);
  },
);

test("where a request-level effort that we added gets a 500, the sixth try is the client's own request", async () => {
  const { user, upstream } = await withUsers("responses");
  upstream.gateway = failing(({ body }) => body.reasoning !== undefined, 500);
  const client = user();
  const statuses = [(await client.say("low")).status];
  for (const _ of "abcde") statuses.push((await client.resend()).status);
  expect(statuses).toEqual([500, 500, 500, 500, 500, 200]);
  expect((await client.say("low")).status).toBe(200);
});

test("and the client then sees its own error, if it has one", async () => {
  const { user, upstream } = await withUsers("responses");
  const [ours, own] = [failing(({ body }) => body.reasoning !== undefined, 500), refusing(() => true)];
  upstream.gateway = (...args) => ours(...args) || own(...args);
  const client = user();
  await client.say("low");
  for (const _ of "abcd") await client.resend();
  expect((await client.resend()).status).toBe(400);
});
