import { describe, expect, onTestFinished, test, vi } from "vitest";
import {
  anyUpdate,
  FAULTS,
  failing,
  failingOnce,
  PLACINGS,
  refusing,
  updatesIn,
  WORDINGS,
} from "../fakes/gateway.ts";
import { json, sse } from "../fakes/server.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { WIRES, withUsers } from "../support/users.ts";

const effortIs = (effort) => (request) => updatesIn(request.body).includes(effort);
const hasOwnFault = ({ body }) => body.wrong === true;
const answered = (upstream) => upstream.requests.filter(({ usage }) => usage);
const always = () => true;

function anHourLater() {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 61 * 60_000 });
  onTestFinished(() => vi.useRealTimers());
}

/** A first try, and then the client's retries until one is answered. */
async function tries(client, first, options, most = 6) {
  const results = [await first];
  while (results.length < most && !results.at(-1).answered) results.push(await client.resend(options));
  return results;
}

describe.each(WIRES)("on %s", (wire) => {
  const refusals = [
    ...WORDINGS.map((message) => [400, message]),
    ...Object.keys(PLACINGS).map((placing) => [placing, WORDINGS[0]]),
  ];

  test.each(refusals)(
    "a refused new effort (%s, %s) never reaches the client, and costs no cache",
    async (...how) => {
      const { user, upstream, restart, notices } = await withUsers(wire);
      upstream.gateway = refusing(effortIs("xhigh"), ...how);
      const client = user();
      const effort = "high";
      await client.say("low", { effort });
      expect((await client.say("xhigh", { effort })).line).toMatchObject({
        effort: "low",
        verdict: "xhigh",
        source: "held",
        reason: "update_refused",
        outcome: "completed",
        sends: 2,
      });
      await restart();
      expect(updatesIn((await client.resend({ effort })).sent.body)).toEqual(["low"]);
      expect(updatesIn((await client.say("high", { effort })).sent.body)).toEqual(["low", "high"]);
      expect([upstream.requests.filter(({ refused }) => refused).length, notices]).toEqual([1, []]);
      expectCacheHits(answered(upstream));
    },
  );

  describe.each(Object.keys(FAULTS))("one passing fault (%s)", (how) => {
    test.each([
      ["the user's own effort", "medium", {}],
      ["a typed effort", "max", { pin: "max" }],
    ])("never runs another in place of %s", async (_, effort, call) => {
      const { user, upstream, notices } = await withUsers(wire);
      const client = user({ effort: "medium" });
      await client.say("low");
      upstream.gateway = failingOnce(how);
      const results = await tries(client, client.say("medium", call), call);
      expect(results.map(({ line }) => [line.effort, line.sends])).toEqual(Array(2).fill([effort, 1]));
      expect([answered(upstream).at(-1).effort, notices]).toEqual([effort, []]);
    });

    test("bans no effort, however often that happens between good requests", async () => {
      const { user, upstream, notices } = await withUsers(wire);
      for (const name of "abc") {
        const client = user({ conversationId: name });
        upstream.gateway = failingOnce(how);
        expect((await client.say("xhigh")).answered).toBe(true);
        expect((await client.say("xhigh")).sent.effort).toBe("xhigh");
      }
      expect(notices).toEqual([]);
    });
  });

  test.each([...Object.keys(FAULTS), "second event"])(
    "an outage (%s) of any length costs no update, also after a restart",
    async (how) => {
      const { user, upstream, restart, notices } = await withUsers(wire);
      for (const length of [1, 2, 3, 4, 5, 6, 12]) {
        const client = user({ conversationId: `${length}` });
        upstream.gateway = undefined;
        await client.say("xhigh");
        await restart();
        upstream.gateway = failing(always, how);
        await tries(client, client.say("low"), {}, length);
        upstream.gateway = undefined;
        const { sent } = await client.resend();
        expect([updatesIn(sent.body), sent.dropped ?? [], notices]).toEqual([["xhigh", "low"], [], []]);
      }
    },
  );

  test("an effort that is refused twice in a row gives way to the nearest for an hour, for that key alone", async () => {
    const { user, upstream, notices } = await withUsers(wire);
    upstream.gateway = refusing(
      (request) => effortIs("xhigh")(request) && request.headers["x-api-key"] === "capped",
    );
    const capped = (text, call) => user({ key: "capped" }).say(text, call);
    for (const text of ["low", "xhigh one", "xhigh two"]) await capped(text);
    expect((await capped("xhigh three")).line).toMatchObject({
      effort: "high",
      reason: "update_refused",
      sends: 1,
    });
    expect((await user({ key: "free" }).say("xhigh")).sent.effort).toBe("xhigh");
    upstream.gateway = undefined;
    anHourLater();
    expect((await capped("xhigh four")).sent.effort).toBe("xhigh");
    expect(notices).toEqual([expect.stringMatching(/next hour.*nearest/), expect.stringContaining("again")]);
  });

  test("that binds neither the user's own effort nor a typed one", async () => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = refusing(effortIs("xhigh"));
    for (const text of ["low", "xhigh one", "xhigh two"]) await user().say(text);
    upstream.gateway = undefined;
    expect((await user().say("xhigh three")).sent.effort).toBe("high");
    const client = user({ effort: "xhigh" });
    await client.say("low");
    expect((await client.say("xhigh")).sent.effort).toBe("xhigh");
    expect((await user().say("go", { pin: "xhigh" })).sent.effort).toBe("xhigh");
  });

  test.each([400, 403, 500])(
    "an upstream that answers every update with a %i runs at the own effort for an hour",
    async (how) => {
      const { user, upstream, jev, notices } = await withUsers(wire);
      upstream.gateway = failing(anyUpdate, how);
      const client = user();
      for (const text of ["low", "xhigh", "low", "xhigh"]) await client.say(text, { effort: "high" });
      expect([upstream.requests.length, jev.calls.length]).toEqual([6, 2]);
      expect(answered(upstream).map(({ effort }) => effort)).toEqual(Array(4).fill("high"));
      expectCacheHits(answered(upstream));
      expect((await client.say("low", { effort: "xhigh" })).line).toMatchObject({
        effort: "xhigh",
        reason: "updates_unsupported",
      });
      expect((await client.say("xhigh", { effort: "high", pin: "low" })).sent.effort).toBe("low");
      expect(notices).toEqual([expect.stringMatching(/next hour.*your own effort/)]);

      upstream.gateway = undefined;
      anHourLater();
      expect((await client.say("xhigh", { effort: "high" })).sent.effort).toBe("xhigh");
      expect(notices.at(-1)).toContain("Effort updates reach");
    },
  );

  test("that never touches a conversation which has updates", async () => {
    const { user, upstream, restart } = await withUsers(wire);
    const old = user({ conversationId: "old" });
    await old.say("low");
    await restart();
    upstream.gateway = refusing((request) => anyUpdate(request) && request.raw.includes("new"));
    for (const effort of ["xhigh", "low"]) await user().say(`${effort} new`);
    expect((await user().say("high new")).line.reason).toBe("updates_unsupported");
    expect(updatesIn((await old.resend()).sent.body)).toEqual(["low"]);
    expect(updatesIn((await old.say("high")).sent.body)).toEqual(["low", "high"]);
  });

  test("one fault that meets two requests at once stops no routing", async () => {
    const { user, upstream, notices } = await withUsers(wire);
    upstream.gateway = failing(anyUpdate, 502);
    await Promise.all(["a", "b"].map((conversationId) => user({ conversationId }).say("low")));
    upstream.gateway = undefined;
    expect([(await user().say("low again")).line.effort, notices]).toEqual(["low", []]);
  });

  test("a 500 does not cost the cache where a typed effort is the conversation's first update", async () => {
    const { user, upstream } = await withUsers(wire);
    const client = user({ effort: "medium" });
    await client.say("medium");
    upstream.gateway = failingOnce(500);
    const results = await tries(client, client.say("go", { pin: "max" }), { pin: "max" });
    expect(results.at(-1).sent.effort).toBe("max");
    expectCacheHits(answered(upstream));
  });

  test("a typed effort runs behind a gateway that refuses every update", async () => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = refusing(anyUpdate);
    const { sent, line } = await user().say("go", { pin: "max" });
    expect([sent.effort, line.effort, line.source]).toEqual(["max", "max", "pinned"]);
  });

  test.each([400, 500])(
    "once a gateway answers updates that it took with a %i, the third try gives them up for good",
    async (how) => {
      const { user, upstream, restart, notices } = await withUsers(wire);
      const client = user({ effort: "high" });
      await client.say("xhigh");
      upstream.gateway = failing(anyUpdate, how);
      const results = await tries(client, client.say("low"));
      expect(results.map(({ status }) => status)).toEqual([how, how, 200]);
      expect(results[2].line).toMatchObject({ effort: "high", reason: "update_refused" });
      expect(notices).toEqual([expect.stringMatching(/given up.*your own effort \(high\) until/)]);
      upstream.gateway = undefined;
      await restart();
      expect(updatesIn((await client.say("low")).sent.body)).toEqual(["low"]);
    },
  );

  test("a further prompt after a failure is one more try", async () => {
    const { user, upstream } = await withUsers(wire);
    const client = user();
    await client.say("low");
    upstream.gateway = failing(anyUpdate, 403);
    const results = [await client.say("low"), await client.say("low, please"), await client.say("low?")];
    expect(results.map(({ status }) => status)).toEqual([403, 403, 200]);
  });

  test("refusals that come after the reply has begun count too, and the next try goes without updates", async () => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = failing(anyUpdate, "late refusal");
    const client = user();
    const results = await tries(client, client.say("low"));
    expect(results.map(({ line }) => line.outcome)).toEqual(["failed", "failed", "failed", "completed"]);
  });

  test("if the client's own bytes then fail as well, nothing has changed", async () => {
    const { user, upstream, notices } = await withUsers(wire);
    const client = user();
    await client.say("low");
    upstream.gateway = failing(always, "late refusal");
    await tries(client, client.say("low"), {}, 4);
    upstream.gateway = undefined;
    expect([updatesIn((await client.resend()).sent.body), notices]).toEqual([["low"], []]);
  });

  test.each([
    ["a side request", (client) => client.resend({ intent: { kind: "side" } })],
    ["another conversation of the same user", (_, user) => user().say("low other")],
  ])("failures of %s are not the conversation's", async (_, fail) => {
    const { user, upstream } = await withUsers(wire);
    const client = user();
    await client.say("low");
    upstream.gateway = failing(always, 404);
    await client.say("low");
    await fail(client, user);
    upstream.gateway = failingOnce(500);
    expect(updatesIn((await tries(client, client.resend())).at(-1).sent.body)).toEqual(["low"]);
  });

  test("a success starts the count of failures again", async () => {
    const { user, upstream } = await withUsers(wire);
    const client = user();
    await client.say("low");
    await client.say("low");
    for (const fails of [true, true, false, true, false]) {
      upstream.gateway = failing(() => fails, 500);
      expect((await client.resend()).line.sends).toBe(1);
    }
  });

  test("a side request that goes without its updates leaves the conversation's record alone", async () => {
    const { user, upstream } = await withUsers(wire);
    const client = user({ conversationId: "one" });
    await client.say("low");
    upstream.gateway = refusing(anyUpdate);
    expect((await client.resend({ intent: { kind: "side" } })).answered).toBe(true);
    upstream.gateway = undefined;
    expect(updatesIn((await client.resend()).sent.body)).toEqual(["low"]);
  });

  test.each(["image exceeds 5 MB maximum", "Invalid schema for function 'read'", WORDINGS[6]])(
    "the client's own error (%s) is sent once on its first two tries, comes back as it was, and changes nothing",
    async (message) => {
      const { user, upstream, notices } = await withUsers(wire);
      upstream.gateway = refusing(hasOwnFault, 400, message);
      const client = user();
      const wrong = { body: { wrong: true } };
      await client.say("low");
      const results = await tries(client, client.say("low", wrong), wrong);
      expect(results.map(({ text }) => text)).toEqual(Array(6).fill(JSON.stringify({ error: { message } })));
      expect(results.map(({ line }) => line.sends)).toEqual([1, 1, 2, 1, 1, 2]);
      expect([updatesIn((await client.resend()).sent.body), notices]).toEqual([["low"], []]);
    },
  );

  const failed = (response) => sse({ type: "response.failed", response });
  test.each([
    ...[401, 402, 408, 413, 429, 503, 504, 529].map((status) => [status, "{}"]),
    [400, '{"error":{"code":"context_length_exceeded"}}'],
    [400, '{"error":{"message":"prompt is too long: 1000001 tokens"}}'],
    [400, '{"error":{"code":"model_max_prompt_tokens_exceeded"}}'],
    [400, '{"message":"Input is too long for requested model."}'],
    [400, '{"error":{"code":"content_filter","message":"The response was filtered."}}'],
    [400, '{"error":{"message":"Output blocked by content filtering policy"}}'],
    [200, failed({ error: { code: "server_error" }, usage: { input_tokens: 9 } })],
    [200, sse({ type: "error", error: { type: "overloaded_error" } })],
    [200, 'data: {"error":{"code":429}}\n\n'],
    [200, ""],
  ])("a %i that says %j is never resent or counted", async (status, text) => {
    const { user, upstream } = await withUsers(wire);
    upstream.gateway = (_, response) => response.writeHead(status).end(text);
    const client = user();
    const results = await tries(client, client.say("low"), {}, 4);
    expect(results).toMatchObject(Array(4).fill({ status, text, line: { outcome: "failed", sends: 1 } }));
    expect(upstream.requests.map(anyUpdate)).toEqual(Array(4).fill(true));
  });

  test("the client gets the first error, whole, unless the request without our update gets another kind", async () => {
    const { user, upstream } = await withUsers(wire);
    const padding = "x".repeat(200_000);
    upstream.gateway = (_, response) =>
      json(response, 400, { id: upstream.requests.length, padding }) ?? true;
    expect((await user().say("low")).text).toBe(JSON.stringify({ id: 1, padding }));

    const [ours, theirs] = [refusing(anyUpdate), refusing(hasOwnFault, 400, "prompt is too long")];
    upstream.gateway = (...args) => ours(...args) || theirs(...args);
    expect((await user().say("xhigh", { body: { wrong: true } })).text).toContain("too long");
  });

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

  test("an account that is refused reasoning summaries is still routed", async () => {
    const { user, upstream, notices } = await withUsers(wire);
    upstream.gateway = refusing(({ body }) => body.reasoning?.summary ?? body.thinking?.display);
    for (const name of "abc") {
      const client = user({ conversationId: name, wantsSummaries: true });
      expect((await client.say("low")).answered).toBe(true);
      expect((await client.say("low")).line).toMatchObject({ effort: "low", sends: 1 });
    }
    expect(notices).toEqual([]);
  });

  test("a 500 costs only its own step the reasoning summaries", async () => {
    const { user, upstream } = await withUsers(wire);
    const client = user({ wantsSummaries: true });
    upstream.gateway = failingOnce(500);
    await client.say("low");
    const { body } = (await client.say("low")).sent;
    expect(body.reasoning?.summary ?? body.thinking?.display).toMatch(/auto|summarized/);
  });

  test("a client that leaves after a refusal starts no generation", async () => {
    const { user, upstream } = await withUsers(wire);
    const leaving = new AbortController();
    upstream.gateway = (_, response) =>
      response.writeHead(400).write("{", () => setTimeout(() => leaving.abort(), 50)) || true;
    await expect(user().say("low", { signal: leaving.signal })).rejects.toThrow();
    expect(upstream.requests).toHaveLength(1);
  });
});

describe("when a client's compaction leaves Claude thinking that no longer matches", () => {
  async function compacted(gateway) {
    const r = await withUsers("messages");
    r.upstream.gateway = gateway;
    const client = r.user();
    await client.say("low");
    client.history = [{ role: "user", content: "A summary." }];
    return { ...r, client };
  }

  test("that thinking is dropped, and the step runs at its verdict", async () => {
    const { client, notices } = await compacted();
    expect((await client.say("xhigh")).line).toMatchObject({
      reason: "record_lost",
      effort: "xhigh",
      sends: 2,
    });
    expect([(await client.say("low")).line.sends, notices]).toEqual([
      1,
      [expect.stringContaining("thinking")],
    ]);
  });

  test("behind LiteLLM, which refuses updates and the drop, the client gets the error that it can recover from", async () => {
    const { client, notices } = await compacted(
      refusing(({ body }) => anyUpdate({ body }) || body.thinking.block_binding, 400, "Extra inputs"),
    );
    expect((await client.say("xhigh")).text).toContain("bound to a different conversation");
    client.history[1].content.shift();
    expect((await client.resend()).answered).toBe(true);
    expect((await client.say("low")).sent.body.thinking).toEqual({ type: "adaptive" });
    expect(notices.join()).not.toContain("thinking");
  });

  test("a 500 for the resend reaches the client, which then tries again", async () => {
    const { client, upstream } = await compacted(failing(({ body }) => body.thinking.block_binding, 500));
    expect((await client.say("xhigh")).status).toBe(500);
    upstream.gateway = undefined;
    expect((await client.resend()).answered).toBe(true);
  });

  test("a gateway that always fails on the drop lets the client's own error through on the third try", async () => {
    const { client } = await compacted(failing(({ body }) => body.thinking.block_binding, 500));
    const results = await tries(client, client.say("xhigh"), undefined, 3);
    expect(results.map(({ status }) => status)).toEqual([500, 500, 400]);
  });

  test("the drop is never asked for beside between_tools", async () => {
    const { client, upstream } = await compacted();
    await client.say("xhigh");
    await client.say("high", { body: { thinking: { type: "between_tools" } } });
    const asked = upstream.requests.map(({ body }) => body.thinking).filter((each) => each.block_binding);
    expect(new Set(asked.map(({ type }) => type))).toEqual(new Set(["adaptive"]));
  });
});

test("a signature error that the repair does not cure ends on the third try, like any other", async () => {
  const { user, upstream } = await withUsers("messages");
  const client = user();
  await client.say("low");
  const message = "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
  upstream.gateway = refusing(anyUpdate, 400, message);
  // Claude Code drops its thinking on that error.
  client.reply[0].content.shift();
  const results = await tries(client, client.say("low"));
  expect(results.map(({ status }) => status)).toEqual([400, 400, 200]);
});

test("a request-level effort that we added is left out with the update", async () => {
  const { user, upstream } = await withUsers("responses");
  upstream.gateway = failing(({ body }) => body.reasoning !== undefined, 500);
  const client = user();
  expect([(await client.say("low")).status, (await client.say("low")).sent.effort]).toEqual([200, "low"]);
});
