// One history can get several replies. Whichever the client goes on with, Claude keeps its thinking.
import { expect, test } from "vitest";
import { anyUpdate, refusing, updatesIn } from "../fakes/gateway.ts";
import { json } from "../fakes/server.ts";
import { withUsers } from "../support/users.ts";
import { yearsLater } from "../support/years-later.ts";

const DROPS_SILENTLY = {
  headers: { "anthropic-beta": "thinking-binding-controls-2026-08-01" },
  body: { thinking: { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } } },
};
const outcome = ({ sent }) => [updatesIn(sent.body), sent.dropped];

/** Sends the last request again, and then goes back to the first reply. */
async function regenerateAndDiscard(client, options) {
  const { reply } = client;
  expect((await client.resend(options)).status).toBe(200);
  client.reply = reply;
}

test.each([
  ["takes no updates", "claude-sonnet-4-6"],
  ["is refused them", "claude-haiku-5-5"],
])("the same first prompt to a model that %s leaves this conversation's record", async (_, model) => {
  const { user, upstream } = await withUsers("messages");
  upstream.gateway = refusing((request) => request.body.model === "claude-haiku-5-5" && anyUpdate(request));
  const client = user();
  await client.say("max", DROPS_SILENTLY);
  await user().say("max", { body: { model } });
  expect(outcome(await client.say("low", DROPS_SILENTLY))).toEqual([["max", "low"], []]);
});

test("so does a second try on a model that takes no updates", async () => {
  const { user } = await withUsers("messages");
  const client = user({ conversationId: "one" });
  await client.say("max");
  await client.say("low");
  await regenerateAndDiscard(client, { body: { model: "claude-sonnet-4-6" } });
  expect(outcome(await client.say("xhigh", DROPS_SILENTLY))).toEqual([["max", "low", "xhigh"], []]);
});

test("after a second try at another effort, the first reply finds its own record", async () => {
  const { user, notices, upstream, restart } = await withUsers("messages");
  const client = user({ conversationId: "one" });
  await client.say("max");
  await regenerateAndDiscard(client, { pin: "low" });
  // The wrong record has low in force, so only the right one needs a new update.
  const next = await client.say("low");
  expect([...outcome(next), next.line.effort]).toEqual([["max", "low"], [], "low"]);

  await restart();
  const before = upstream.requests.length;
  expect(outcome(await client.say("low"))).toEqual([["max", "low"], []]);
  expect([upstream.requests.length - before, notices]).toEqual([1, []]);
});

test("and after a second try that was refused its update, even years later", async () => {
  const r = await withUsers("messages");
  const { user, upstream } = r;
  const client = user({ conversationId: "one" });
  await client.say("max");
  upstream.gateway = refusing(anyUpdate);
  await regenerateAndDiscard(client);
  upstream.gateway = undefined;
  await yearsLater(r);
  expect(outcome(await client.say("low"))).toEqual([["max", "low"], []]);
});

test("an opening that ran at the fallback keeps its update when its twin is decided anew", async () => {
  const { user, jev } = await withUsers("messages", { fallbackEffort: "high" });
  const client = user();
  jev.intercept = (_, response) => json(response, 400, {}) ?? true;
  await client.say("low");
  jev.intercept = undefined;
  expect((await user().say("low")).sent.effort).toBe("low");
  expect(outcome(await client.say("max"))).toEqual([["high", "max"], []]);
});
