import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { createMessagesWire } from "../../src/wires/messages/index.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { anyUpdate, refusing, updatesIn } from "../fakes/gateway.ts";
import { bareRouter } from "../support/bare-router.ts";
import { BASE } from "../support/claude.ts";
import { withUsers } from "../support/users.ts";
import { yearsLater } from "../support/years-later.ts";

test("the same request under other bounds is decided anew", async () => {
  const { user } = await withUsers("responses");
  const client = user();
  await client.say("max");
  expect((await client.resend({ bounds: { min: "low", max: "high" } })).sent.effort).toBe("high");
  expect((await client.resend({ bounds: { min: "xhigh", max: "xhigh" } })).sent.effort).toBe("xhigh");
});

test("a verdict that was asked for ahead of time is held within the bounds", async () => {
  const { user, jev } = await withUsers("responses", { maxEffort: "high" });
  const prefetched = Promise.resolve({ by: "jev", answer: { choice: "max", confidence: 1 } });
  const { sent, line } = await user().say("go", { prefetched });
  expect([sent.effort, line.verdict, line.reason, jev.calls]).toEqual(["high", "max", null, []]);
});

test("giving up Claude's updates holds for as long as they would have", async () => {
  const r = await withUsers("messages");
  const client = r.user();
  await client.say("max look");
  r.upstream.gateway = refusing(anyUpdate);
  await client.say();
  for (const _ of "ab") await client.resend();
  r.upstream.gateway = undefined;
  await yearsLater(r);
  expect(updatesIn((await client.say("low")).sent.body)).toEqual(["low"]);
});

test("a fork keeps the opening that it borrowed, whatever becomes of the original", async () => {
  const r = await withUsers("messages");
  const client = r.user();
  await client.say("max look", { conversationId: "original" });
  await client.say(undefined, { conversationId: "fork" });
  await r.user({ conversationId: "other", pin: "low" }).say("max look");
  await yearsLater(r);
  const { sent } = await client.say("high", { conversationId: "fork" });
  expect([updatesIn(sent.body), r.upstream.requests.filter(({ error }) => error)]).toEqual([
    ["max", "high"],
    [],
  ]);
});

test("an update that was withdrawn from Claude before any reply does not come back", async () => {
  const r = await withUsers("messages");
  const client = r.user({ conversationId: "one" });
  await client.say("max");
  client.reply = [];
  await client.say("and more", { hostDropsUpdates: true });
  await yearsLater(r);
  const { sent } = await client.say("low");
  expect([updatesIn(sent.body), r.upstream.requests.filter(({ error }) => error)]).toEqual([["low"], []]);
});

test("another result of the same call goes on from that call's request, though it was sent again since", async () => {
  const { user } = await withUsers("responses");
  const client = user({ conversationId: "one" });
  await client.say("max look");
  const opening = client.history;
  await client.say();
  const withResult = client.history;
  client.history = opening;
  await client.resend({ pin: "xhigh" });
  client.history = withResult.with(-1, { ...withResult.at(-1), output: "cancelled" });
  expect(updatesIn((await client.resend()).sent.body)).toEqual(["max", "low"]);
});

test("a write that was given up on, and landed all the same, is overwritten", async () => {
  const shared = createMemoryStore();
  const late = { ...shared, add: (entries) => Promise.reject(shared.add(entries)) };
  const read = (messages) => createMessagesWire().read(Buffer.from(JSON.stringify({ ...BASE, messages })));
  const routerOn = (store) => bareRouter({ answer: () => ({ choice: "max" }), open: () => store });
  const opening = [{ role: "user", content: "go" }];

  const first = await routerOn(late).route(read(opening));
  expect([first.edit, first.facts.reason]).toEqual([undefined, "store_unavailable"]);
  const second = await routerOn(shared).route(
    read([...opening, { role: "assistant", content: "Done." }, { role: "user", content: "more" }]),
  );
  expect(second.edit.updates).toEqual([{ at: 3, effort: "max" }]);
});

describe("while the store cannot be read, a typed effort", () => {
  const find = () => Promise.reject(new Error("down"));
  const open = () => ({ ...createMemoryStore(), find });
  function route(input, call) {
    const body = { model: "gpt-6-astra", reasoning: { effort: "medium" }, input };
    const conversation = createResponsesWire().read(Buffer.from(JSON.stringify(body)));
    return bareRouter({ answer: () => ({ choice: "low" }), open }).route(conversation, call);
  }

  test("runs as the request-level effort, since no update can be added", async () => {
    const intent = { kind: "pin", effort: "max" };
    const { edit, facts } = await route([{ role: "user", content: "go" }], { intent });
    expect([edit.base, edit.updates, facts.effort]).toEqual(["max", [], "max"]);
  });

  test("leaves the request and its cache alone if the client's own update states it", async () => {
    const { edit, facts } = await route([
      { role: "user", content: "go" },
      { role: "assistant", content: "Done." },
      { type: "configuration_update", reasoning: { effort: "max" } },
      { role: "user", content: "more" },
    ]);
    expect([edit, facts.effort]).toEqual([undefined, "max"]);
  });
});

describe("while the store cannot be read, a Claude conversation", () => {
  const read = (messages) => createMessagesWire().read(Buffer.from(JSON.stringify({ ...BASE, messages })));
  const turns = (count) =>
    Array.from({ length: 2 * count - 1 }, (_, n) => ({
      role: n % 2 ? "assistant" : "user",
      content: `${n}`,
    }));

  /** A second replica, each of whose next `failures` reads fails and takes a second by the clock. */
  async function replica() {
    vi.useFakeTimers({ toFake: ["performance"] });
    onTestFinished(() => vi.useRealTimers());
    const shared = createMemoryStore();
    const first = bareRouter({ answer: () => ({ choice: "max" }), open: () => shared });
    await first.route(read(turns(1)));
    const outage = { failures: 0, reads: 0 };
    function find(hashes) {
      outage.reads++;
      if (outage.failures-- <= 0) return shared.find(hashes);
      vi.advanceTimersByTime(1000);
      throw new Error("stalled");
    }
    const { route } = bareRouter({ answer: () => ({ choice: "max" }), open: () => ({ ...shared, find }) });
    async function step(count, failures, call) {
      Object.assign(outage, { failures, reads: 0 });
      const { edit } = await route(read(turns(count)), call);
      return { updates: edit?.updates.length ?? 0, reads: outage.reads };
    }
    return step;
  }

  test("waits out a short outage, and keeps its updates", async () => {
    const step = await replica();
    expect(await step(2, 8)).toEqual({ updates: 1, reads: 9 });
  });

  test("waits only at the start of a long one, and again for the next", async () => {
    const step = await replica();
    expect(await step(2, Infinity)).toEqual({ updates: 0, reads: 11 });
    expect(await step(3, Infinity)).toEqual({ updates: 0, reads: 1 });
    vi.advanceTimersByTime(3600e3);
    expect(await step(4, 3)).toEqual({ updates: 1, reads: 4 });
  });

  test("waits although this process remembers it, since its prompt may have been edited on another replica", async () => {
    const shared = createMemoryStore();
    const find = vi.fn(shared.find);
    const one = bareRouter({ answer: () => ({ choice: "max" }), open: () => ({ ...shared, find }) });
    const two = bareRouter({ answer: () => ({ choice: "low" }), open: () => shared });
    for (const count of [1, 2]) await one.route(read(turns(count)));
    const edited = (count) => read(turns(count).with(2, { role: "user", content: "edited" }));
    await two.route(edited(2));
    find.mockRejectedValueOnce(new Error("stalled"));
    expect((await one.route(edited(3))).edit.updates.map(({ at }) => at)).toEqual([1, 3, 5]);
  });

  test("stops waiting in time although other conversations can be read", async () => {
    vi.useFakeTimers({ toFake: ["performance"] });
    onTestFinished(() => vi.useRealTimers());
    function find(hashes) {
      if (hashes.length === 0) return [];
      vi.advanceTimersByTime(4000);
      setImmediate(() => store.find([]));
      throw new Error("stalled");
    }
    const { route, store } = bareRouter({
      answer: () => ({}),
      open: () => ({ ...createMemoryStore(), find }),
    });
    expect((await route(read(turns(2)))).facts.reason).toBe("store_unavailable");
  });

  test("stops waiting when its client leaves", async () => {
    const step = await replica();
    await expect(step(2, Infinity, { signal: AbortSignal.timeout(10) })).rejects.toThrow(/timeout/);
    expect(performance.now()).toBeLessThan(5000);
  });
});

test("the same request is decided anew once shadow is turned off", async () => {
  const { user, restart } = await withUsers("responses", { shadow: true });
  const client = user();
  await client.say("max");
  await restart({ shadow: false });
  expect((await client.resend()).sent.effort).toBe("max");
});

const asClaude = (messages) => createMessagesWire().read(Buffer.from(JSON.stringify({ ...BASE, messages })));
const hello = [{ role: "user", content: "hello" }];

test("a client that leaves while it is decided leaves no record", async () => {
  const left = new AbortController();
  const { route } = bareRouter({ answer: () => left.abort() ?? { choice: "max" } });
  await expect(route(asClaude(hello), { signal: left.signal })).rejects.toThrow();
  expect((await route(asClaude(hello))).facts.source).toBe("classifier");
});

test("after a write outage, another replica's answer to the same request wins", async () => {
  const shared = createMemoryStore();
  let full = true;
  const failing = {
    ...shared,
    add: (entries) => (full ? Promise.reject(new Error("full")) : shared.add(entries)),
  };
  const read = () =>
    createResponsesWire().read(Buffer.from(JSON.stringify({ model: "gpt-6-astra", input: hello })));
  const one = bareRouter({ answer: () => ({ choice: "max" }), open: () => failing });
  const two = bareRouter({ answer: () => ({ choice: "low" }), open: () => shared });
  await one.route(read());
  await two.route(read());
  full = false;
  expect((await one.route(read())).facts.effort).toBe("low");
});

test("a thread's record is read again after the store has stalled", async () => {
  const shared = createMemoryStore();
  const thread = (given, messages) =>
    createMessagesWire().read(Buffer.from(JSON.stringify({ ...BASE, messages, thread: given })));
  const first = bareRouter({ answer: () => ({ choice: "max" }), open: () => shared });
  await first.route(thread({ type: "create" }, hello), {}, [{ replyId: "msg_1" }]);

  const find = vi.fn(shared.find).mockRejectedValueOnce(new Error("stalled"));
  const second = bareRouter({ answer: () => ({ choice: "low" }), open: () => ({ ...shared, find }) });
  const next = await second.route(thread({ type: "continue", previous_message_id: "msg_1" }, hello));
  expect(next.facts).toMatchObject({ effort: "low", previousEffort: "max" });
});

test("a thread is still routed after a step in which the store could not be read", async () => {
  const shared = createMemoryStore();
  const find = vi.fn(shared.find);
  const { route } = bareRouter({
    answer: () => ({ choice: "max" }),
    open: () => ({ ...shared, find }),
  });
  let thread = { type: "create" };
  const reasons = [];
  for (const id of ["msg_1", "msg_2", "msg_3"]) {
    find.mockImplementation(id === "msg_2" ? () => Promise.reject(new Error("stalled")) : shared.find);
    const body = Buffer.from(JSON.stringify({ ...BASE, messages: hello, thread }));
    const step = await route(createMessagesWire().read(body), {}, [{ replyId: id }]);
    thread = { type: "continue", previous_message_id: id };
    reasons.push(step.facts.reason);
  }
  expect(reasons).toEqual([undefined, "store_unavailable", undefined]);
});

test("a branch inside a reply's results continues the record that the reply was given under", async () => {
  const { user } = await withUsers("messages");
  const client = user({ conversationId: "one" });
  await client.say("low look");
  await client.say();
  const [prompt, reply, result] = client.history;
  client.history = [prompt];
  await client.resend({ pin: "max" });
  client.history = [prompt, reply, { ...result, content: [{ ...result.content[0], content: "another" }] }];
  expect(updatesIn((await client.resend()).sent.body)).toEqual(["low"]);
});

test("a token count on a model that refuses updates leaves the conversation's record alone", async () => {
  const { user, upstream } = await withUsers("messages");
  const client = user({ conversationId: "one" });
  await client.say("max");
  const { reply } = client;
  upstream.gateway = refusing(anyUpdate);
  await client.resend({ path: "messages/count_tokens", body: { model: "claude-haiku-4-5" } });
  upstream.gateway = undefined;
  client.reply = reply;
  expect(updatesIn((await client.say("low")).sent.body)).toEqual(["max", "low"]);
});

test("compacted conversations share nothing through the host's opening question", async () => {
  const { user } = await withUsers("messages");
  const compacted = (summary, { effort, ...call }) => {
    const client = user({ hasVariants: true, conversationId: summary, ...call });
    client.history = [
      { role: "user", content: "What did we do so far?" },
      { role: "assistant", content: summary },
      { role: "user", content: "<system-reminder>Go on.</system-reminder>" },
    ];
    return client.resend({ effort });
  };
  await compacted("A", { pin: "low", effort: "low" });
  expect((await compacted("B", { pin: "max", effort: "max" })).sent.effort).toBe("max");
  expect((await compacted("C", { intent: { kind: "not_routed" }, effort: "high" })).sent.effort).toBe("high");
});

test.each(["responses", "messages"])("on %s a resend at another own effort is decided anew", async (wire) => {
  const { user } = await withUsers(wire, { classifier: "rules" });
  const client = user({ conversationId: "one" });
  await client.say("Fix it.", { effort: "low" });
  expect((await client.resend({ effort: "xhigh" })).line).toMatchObject({ effort: "xhigh" });
});

test("with routing off, a history that the upstream holds returns to the user's own effort", async () => {
  const { send, restart } = await withUsers("responses");
  const ask = (content, rest) => send({ model: "gpt-6-astra", input: [{ role: "user", content }], ...rest });
  const previous_response_id = JSON.parse((await ask("low")).text).id;
  await restart({ enabled: false });
  expect((await ask("more", { previous_response_id })).sent.effort).toBe("medium");
});

test("a request that leaves its model to a stored prompt goes out untouched", async () => {
  const { send } = await withUsers("responses");
  const body = { prompt: { id: "pmpt_1" }, input: "hello" };
  expect((await send(body)).sent.body).toEqual(body);
});
