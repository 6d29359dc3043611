import { expect, test } from "vitest";
import { costOf } from "../../src/log/cost.ts";
import { json, sse } from "../fakes/server.ts";
import { withUsers } from "../support/users.ts";

async function logged(wire, answer, body) {
  const { user, upstream } = await withUsers(wire);
  upstream.intercept = (_, response) => answer(response) ?? true;
  return (await user().say("low", { body })).line;
}

test.each([
  ["default", 1],
  ["flex", 0.5],
  ["priority", 2],
  ["ultrafast", 6],
])("100,000 tokens that GPT-6 Astra reads at the tier %s cost $%d", async (service_tier, dollars) => {
  const usage = { input_tokens: 100_000, input_tokens_details: { cached_tokens: 0 }, output_tokens: 0 };
  expect(costOf(await logged("responses", (response) => json(response, 200, { usage, service_tier })))).toBe(
    dollars,
  );
});

test("Claude's fast speed doubles its price, and its priority tier does not", async () => {
  const usage = {
    input_tokens: 100_000,
    cache_read_input_tokens: 0,
    output_tokens: 0,
    service_tier: "priority",
  };
  const cost = async (speed) =>
    costOf(await logged("messages", (response) => json(response, 200, { usage: { ...usage, speed } })));
  expect([await cost("standard"), await cost("fast")]).toEqual([0.4, 0.8]);
});

test.each([false, true])(
  "an on-demand compaction is a side request, with its tokens (stream: %s)",
  async (stream) => {
    const none = { input_tokens: 0, cache_read_input_tokens: 0, output_tokens: 0 };
    const usage = {
      ...none,
      iterations: [{ ...none, type: "compaction", input_tokens: 150_000, output_tokens: 900 }],
    };
    const events = [
      { type: "message_start", message: { usage: none } },
      { type: "message_delta", usage },
      { type: "message_stop" },
    ];
    const answer = (response) =>
      stream ? response.end(events.map(sse).join("")) : json(response, 200, { usage });
    expect(await logged("messages", answer, { compaction: { type: "summarize" } })).toMatchObject({
      kind: "side",
      input_tokens: 150_000,
      output_tokens: 900,
    });
  },
);
