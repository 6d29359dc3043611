import { expect, test } from "vitest";
import { FAMILIES } from "../../src/catalogue/families.ts";
import { createOpenCode2Wire } from "../../src/wires/opencode-2/index.ts";
import { anyUpdate, refusing, updatesIn } from "../fakes/gateway.ts";
import { json } from "../fakes/server.ts";
import { bareRouter } from "../support/bare-router.ts";
import { BASE, statement } from "../support/claude.ts";
import { assistant, request, toolRound, update, user } from "../support/items.ts";
import { rig } from "../support/rig.ts";
import { withUsers } from "../support/users.ts";

test.each(["claude-opus-5-7", "anthropic/claude-opus-5.5-fast", "my-alias"])(
  "a switch to %s replays the updates",
  async (model) => {
    const { user, upstream } = await withUsers("messages");
    const client = user();
    await client.say("max");
    const { sent } = await client.say("max", { body: { model } });
    expect([updatesIn(sent.body), upstream.requests.length, sent.error]).toEqual([["max"], 2, undefined]);
  },
);

test("a model that takes no updates is refused them once, and they are there for the way back", async () => {
  const { user, upstream, restart, notices } = await withUsers("messages");
  const client = user();
  const older = { body: { model: "claude-sonnet-5", thinking: undefined } };
  await client.say("max");
  expect((await client.say("low", older)).answered).toBe(true);
  await restart();
  await client.say("low", { body: { model: "claude-fable-5" } });
  const before = upstream.requests.length;
  expect(updatesIn((await client.say("low", older)).sent.body)).toEqual([]);
  expect(upstream.requests).toHaveLength(before + 1);
  const { sent } = await client.say("low");
  expect(updatesIn(sent.body)).toEqual(["max", "low"]);
  // The first reply follows the prompt and its update.
  expect(sent.dropped).not.toContain(2);
  expect(notices).toEqual([expect.stringContaining("without that thinking")]);
});

test("a request with thinking off keeps the updates that its earlier thinking needs, and goes without if they are refused", async () => {
  const { user, upstream, notices } = await withUsers("messages");
  const client = user();
  await client.say("high");
  const { answered, line } = await client.say("low", { body: { thinking: { type: "disabled" } } });
  expect([answered, line.reason]).toEqual([true, "thinking_mode"]);
  expect(upstream.requests.slice(1).map(({ body }) => updatesIn(body))).toEqual([["high"]]);
  const { sent } = await client.say("low");
  expect([updatesIn(sent.body), sent.dropped, notices]).toEqual([["high", "low"], [], []]);

  upstream.gateway = refusing(anyUpdate);
  const onOpus5 = { body: { model: "claude-opus-5", thinking: { type: "disabled" } } };
  expect((await client.say("low", onOpus5)).line).toMatchObject({ outcome: "completed", sends: 2 });
  upstream.gateway = undefined;
  expect(updatesIn((await client.say("low")).sent.body)).toEqual(["high", "low"]);
});

test("on OpenCode 2 it goes without that thinking instead, and the updates are kept for later", async () => {
  const { route } = bareRouter({ answer: () => ({ choice: "high" }) });
  const said = (role, ...content) => ({ role, content: [...content, { type: "text", text: role }] });
  const read = (messages, settings = {}) =>
    createOpenCode2Wire().read({ family: FAMILIES.claude, model: "claude-haiku-5-5", messages, settings });
  await route(read([said("user")]));

  const messages = [said("user"), said("assistant", { type: "reasoning", text: "Hm." }), said("user")];
  const off = read(messages, { thinking: { type: "disabled" } });
  const repaired = await route(off, { hostDropsUpdates: true }, [
    { error: { status: 400, cause: "mismatch" } },
  ]);
  expect(off.write(repaired.edit).messages).toEqual(["user", "assistant", "user"].map((role) => said(role)));

  const { edit } = await route(read([...messages, said("assistant"), said("user")]));
  expect(edit.updates).toEqual([{ at: 1, effort: "high" }]);
});

test("count_tokens replays the updates, and asks, records and logs nothing", async () => {
  const { user, send, jev, lines } = await withUsers("messages");
  const client = user();
  await client.say("max");
  const messages = [...client.history, ...client.reply, { role: "user", content: "low" }];
  const { status, sent } = await send({ ...BASE, messages }, { path: "messages/count_tokens?beta=true" });
  expect([status, updatesIn(sent.body), jev.calls.length, lines.length]).toEqual([200, ["max"], 1, 1]);
  expect((await send("{", { path: "messages/count_tokens" })).sent.raw.toString()).toBe("{");
  expect((await client.say("low")).line.source).toBe("jev");
});

test("after Claude's own compaction the effort is unknown, and is stated again at the next prompt", async () => {
  const { user, upstream } = await withUsers("messages");
  const play = upstream.model;
  upstream.model = (each) => ({
    ...play(each),
    before: upstream.requests.length === 1 ? [{ type: "compaction", content: "Summary." }] : [],
  });
  const client = user();
  await client.say("max look");
  expect((await client.say()).line.effort).toBeNull();
  const { sent, line } = await client.say("max");
  expect([sent.effort, line.effort, updatesIn(sent.body)]).toEqual(["max", "max", ["max", "max"]]);
});

test("persistent reasoning that the caller turns on stays on, until the caller states an effort", async () => {
  const { send } = await rig();
  const persistent = { type: "configuration_update", reasoning: { experimental: { persistent: true } } };
  await send(request([user("one")]));
  const on = [user("one"), assistant("Done."), persistent, user("two")];
  for (const input of [on, [...on, ...toolRound(1)]]) {
    const { sent, line } = await send(request(input));
    expect(sent.items).toEqual([update("high"), ...input]);
    expect(line).toMatchObject({ reason: "persistent_reasoning", effort: null });
  }
  const off = [...on, assistant("Done."), update("max"), user("three"), ...toolRound(2)];
  expect((await send(request(off))).line.kind).toBe("step");
});

test.each([
  ["previous_response_id", (id) => ({ previous_response_id: id })],
  ["conversation", () => ({ conversation: { id: "conv_1" } })],
])("what the caller states still holds once %s hides it", async (_, after) => {
  const { send, restart } = await rig();
  let id;
  async function step(...input) {
    const { text, sent, line } = await send(request(input, after(id)));
    id = JSON.parse(text).id;
    return [updatesIn(sent.body), line.reason, line.own_effort];
  }
  const persistent = { type: "configuration_update", reasoning: { experimental: { persistent: true } } };
  await step(persistent, user("one"));
  await restart();
  id = JSON.parse((await send(request("a detour", { ...after(id), model: "our-deployment" }))).text).id;
  for (const text of ["two", "three"])
    expect(await step(user(text))).toEqual([[], "persistent_reasoning", null]);
  await step(update("max"), user("four"));
  expect(await step(user("five"))).toEqual([["max"], null, "max"]);
  await restart({ enabled: false });
  expect((await step(user("six")))[0]).toEqual(["max"]);
});

test.each([
  ["the request-level effort", [], "xhigh"],
  ["its own update", [update("max")], "max"],
])("after GPT's own compaction, the user's effort is still %s", async (_, stated, own) => {
  const { send, upstream, restart } = await rig({ classifier: "rules" });
  const settings = { reasoning: { effort: "xhigh" }, context_management: [{ type: "compaction" }] };
  const compacted = (encrypted_content) => [{ type: "compaction", encrypted_content }, update("low")];
  upstream.intercept = (_, response) => json(response, 200, { output: compacted("seen") }) ?? true;
  await send(request([...stated, user("Fix it.")], settings));
  upstream.intercept = undefined;
  await restart();
  const goOn = async (name) => (await send(request([...compacted(name), user("Go on.")], settings))).line;
  expect(await goOn("seen")).toMatchObject({ own_effort: own, effort: own });
  // Where the router did not see the compaction, the update cannot repeat one of the router's.
  expect(await goOn("unseen")).toMatchObject({ own_effort: "low" });
});

test("where the history is hidden and no update went out, the effort is logged as unknown", async () => {
  const { send, upstream } = await rig();
  const { id } = JSON.parse((await send(request("hello"))).text);
  upstream.validationError = ({ body }) => updatesIn(body).length > 0 && { message: "No." };
  const { status, line, sent } = await send(request("more", { previous_response_id: id }));
  expect([status, line.effort, sent.body.reasoning.effort]).toEqual([200, null, "medium"]);
});

test.each([
  ["thinking_dropped", 1],
  ["thinking_mismatch_allowed", 0],
])("a %s entry in a reply gives %i notices", async (type, count) => {
  const { user, upstream, notices } = await withUsers("messages");
  const input_transformations = [{ type, reason: "prefix_binding_mismatch" }];
  upstream.intercept = (_, response) => json(response, 200, { content: [], input_transformations }) ?? true;
  await user().say("hi");
  expect(notices).toHaveLength(count);
});

test.each([
  ["messages", { usage: { input_tokens: 1, cache_creation: { ephemeral_1h_input_tokens: 7 } } }],
  ["responses", { usage: { input_tokens_details: { cache_write_tokens_details: { ttl_12h_tokens: 7 } } } }],
])("long-lived cache writes are logged on %s", async (wire, reply) => {
  const { user, upstream } = await withUsers(wire);
  upstream.intercept = (_, response) => json(response, 200, reply) ?? true;
  expect((await user().say("hi")).line.cache_write_long_tokens).toBe(7);
});

test("an effort that the client states in Claude's tool loop is logged only once it runs", async () => {
  const { user } = await withUsers("messages");
  const client = user();
  await client.say("low look");
  await client.say();
  client.history = [...client.history, statement("max")];
  const { sent, line } = await client.resend();
  expect([sent.effort, line.effort]).toEqual(["low", "low"]);
});

test("under shadow, bounds that allow one effort change nothing", async () => {
  const { user, jev } = await withUsers("responses", { shadow: true, maxEffort: "low" });
  const { sent, line } = await user().say("hello", { effort: "high" });
  expect([sent.effort, line.source, jev.calls]).toEqual(["high", "shadow", []]);
});
