import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { gptModel } from "../../src/catalogue/models.ts";
import { whichEffort } from "../../src/routing/decide/which-effort.ts";
import { EFFORTS } from "../../src/routing/effort.ts";
import { readPrompt } from "../../src/routing/evidence/read-prompt.ts";
import { updatesIn } from "../fakes/gateway.ts";
import { json } from "../fakes/server.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { WIRES, withUsers } from "../support/users.ts";

const model = gptModel("gpt-6-sol");
const variant = { stated: "high", statedIsTyped: true };

test.each([
  [{}, "medium", "low-high", undefined],
  [{ stated: "none" }, "none", "none-low", undefined],
  [{ stated: "low" }, "low", "low-medium", undefined],
  [{ stated: "high" }, "high", "low-high", undefined],
  [{ stated: "xhigh" }, "xhigh", "low-xhigh", undefined],
  [{ stated: "max" }, "max", "low-max", undefined],
  [{ baseEffort: "xhigh" }, "xhigh", "low-xhigh", undefined],
  [{ stated: "low", baseEffort: "xhigh" }, "low", "low-medium", undefined],
  [{ asksForThought: true }, "medium", "low-xhigh", undefined],
  [{ stated: "max", asksForThought: true }, "max", "low-max", undefined],
  [{ bounds: { max: "high" }, asksForThought: true }, "medium", "low-high", undefined],
  [{ bounds: { max: "max" } }, "medium", "low-max", undefined],
  [{ bounds: { max: "none" } }, "medium", "none-none", undefined],
  [{ bounds: { min: "xhigh" } }, "medium", "xhigh-xhigh", undefined],
  [{ stated: "none", model: gptModel("gpt-6-astra") }, "none", "low-low", undefined],
  [variant, "high", "low-high", "high"],
  [{ ...variant, bounds: { max: "low" } }, "high", "low-low", "high"],
  [{ ...variant, commandBounds: { max: "low" } }, "high", "low-high", "low"],
  [{ ...variant, command: "max" }, "high", "low-high", "max"],
  [{ ...variant, command: "max", tag: "low" }, "high", "low-high", "low"],
  [{ tag: "none", model: gptModel("gpt-6-astra") }, "medium", "low-high", "low"],
])("%j: the own effort is %s, the range %s, and typed is %s", (wishes, ...expected) => {
  const { own, range, typed } = whichEffort({ model, bounds: {}, ...wishes });
  expect([own, `${range[0]}-${range.at(-1)}`, typed]).toEqual(expected);
});

test("a tag is found at either end of any prompt, and nowhere else", () => {
  const text = fc.stringMatching(/^[a-z][^[\]]{0,9000}[a-z]$/, { size: "max" });
  fc.assert(
    fc.property(text, fc.constantFrom(...EFFORTS), (words, effort) => {
      const prompts = [`[jev ${effort}] ${words}`, `"${words}\n[JEV ${effort.toUpperCase()}]"\r\n`];
      expect(prompts.map((prompt) => readPrompt(prompt).tag)).toEqual([effort, effort]);
      expect(readPrompt(`${words} [jev ${effort}] ${words}`).tag).toBeUndefined();
    }),
    { numRuns: 30 },
  );
});

describe.each(WIRES)("under default settings, on %s", (wire) => {
  const byDefault = (options) => withUsers(wire, { maxEffort: undefined, ...options });
  const ran = async (result) => (await result).sent.effort;

  test("the classifier is offered no more than the ceiling, which a request for thought lifts", async () => {
    const { user, jev } = await byDefault();
    jev.choose = (_, labels) => labels.at(-1);
    const client = user({ effort: "low" });
    expect([
      await ran(client.say("go")),
      await ran(client.say("think hard")),
      await ran(client.say("go")),
    ]).toEqual(["medium", "high", "medium"]);
  });

  test.each([
    [{}, "low", "built-in rules"],
    [{ fallback: "fixed" }, "high", "run at high"],
    [{ fallbackEffort: "xhigh" }, "xhigh", "run at xhigh"],
    [{ fallback: "previous" }, "high", "last verdict"],
  ])("with %j and an expired key, a user at low runs at %s", async (options, effort, words) => {
    const { user, jev, notices } = await byDefault(options);
    jev.intercept = (_, response) => json(response, 401, {}) ?? true;
    expect([await ran(user().say("go", { effort: "low" })), notices]).toEqual([
      effort,
      [expect.stringContaining(words)],
    ]);
  });

  test.each([
    ["an id", { conversationId: "one" }],
    ["no id", {}],
  ])(
    "with %s, a change of effort holds and keeps the cache, until the first is stated again",
    async (_, call) => {
      const { user, upstream, restart } = await byDefault();
      const client = user(call);
      await client.say("low", { effort: "medium" });
      await client.say("low look", { effort: "xhigh" });
      await client.say(undefined, { effort: "xhigh" });
      await restart();
      await client.say("low", { effort: "xhigh" });
      await client.say("low", { effort: "medium" });
      expect(upstream.requests.map(({ effort }) => effort)).toEqual([
        "low",
        "xhigh",
        "xhigh",
        "xhigh",
        "low",
      ]);
      expectCacheHits(upstream.requests);
    },
  );

  test("a change of effort outlasts a compaction, and comes with a change of model", async () => {
    const { user } = await byDefault();
    const client = user({ conversationId: "one" });
    await client.say("low", { effort: "medium" });
    const body = { model: wire === "messages" ? "claude-sonnet-5-6" : "gpt-6-sol" };
    expect(await ran(client.say("low", { effort: "xhigh", body }))).toBe("xhigh");
    expect(await ran(user({ conversationId: "one" }).say("low summary", { effort: "xhigh" }))).toBe("xhigh");
    expect(await ran(user({ conversationId: "two" }).say("low", { effort: "xhigh" }))).toBe("low");
  });

  test("a tag holds for its turn, and its text reaches the model", async () => {
    const { user, jev } = await byDefault();
    const client = user({ readsTags: true });
    const { sent } = await client.say("[jev max] look");
    expect([sent.effort, await ran(client.say()), jev.calls.length]).toEqual(["max", "max", 0]);
    expect([sent.raw.includes("[jev max] look"), await ran(client.say("low"))]).toEqual([true, "low"]);
  });

  test.each([
    ["on serve or in the library", {}],
    ["in a subagent's prompt", { readsTags: true, parentId: "parent" }],
  ])("a tag does nothing %s", async (_, call) => {
    const { user } = await byDefault();
    expect(await ran(user(call).say("low [jev max]"))).toBe("low");
  });

  test("a tag works on a model that is not otherwise routed, for its turn alone", async () => {
    const { user } = await byDefault();
    const client = user({ readsTags: true, intent: { kind: "not_routed" }, effort: "high" });
    expect([await ran(client.say("[jev max]")), await ran(client.say("low"))]).toEqual(["max", "high"]);
  });
});

test("an effort that we do not know is never replaced, also in a conversation that was routed", async () => {
  const { user, upstream } = await withUsers("responses");
  upstream.intercept = ({ body }, response) =>
    body.reasoning.effort === "disabled" && !json(response, 200, {});
  const client = user({ conversationId: "one" });
  await client.say("low", { effort: "medium" });
  for (const each of [client, user()]) {
    const { sent, line } = await each.say("high", { effort: "disabled" });
    expect([sent.body.reasoning, updatesIn(sent.body), line.reason]).toEqual([
      { effort: "disabled" },
      [],
      "unknown_effort",
    ]);
  }
});

test("the log keeps the name of a plugin's agent", async () => {
  const { user } = await withUsers("responses");
  const agent = "Sisyphus - ultraworker";
  expect((await user({ agent }).say("low")).line.agent).toBe(agent);
});
