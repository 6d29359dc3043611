import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isStatement } from "../fakes/anthropic-rules.ts";
import { BASE, claude, client, statement } from "../support/claude.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { yearsLater } from "../support/years-later.ts";

test("decides once a turn, last, and leaves the request's own settings", async () => {
  const { user, jev, upstream } = await claude();
  const rest = { output_config: { effort: "medium" } };
  const first = await user.say("look", [{ role: "system", content: "Environment", ...rest }], rest);
  expect([first.layout, first.sent.body.output_config]).toEqual(["user medium high", rest.output_config]);
  expect(jev.calls[0].body.questions.effort.instructions).toContain("whole turn");
  const held = await user.result(rest);
  expect(held.line).toMatchObject({
    source: "held",
    reason: "tool_loop",
    effort: "high",
    waited_ms: 0,
    output_tokens: 30,
  });
  expect(held.line.input_tokens).toBeGreaterThan(held.line.cached_input_tokens);
  expect((await user.say("low", [], rest)).sent.effort).toBe("low");
  expect(jev.calls).toHaveLength(2);
  expectCacheHits(upstream.requests);
});

test("the client's changed statement pins that turn", async () => {
  const { user } = await claude();
  await user.say("low", [statement("medium")], { output_config: { effort: "medium" } });
  const { sent, line } = await user.say("low", [statement("max")], { output_config: { effort: "max" } });
  expect([sent.effort, line.source]).toEqual(["max", "pinned"]);
});

test("an update over the organisation's cap is retracted, and the client sees no 400", async () => {
  const { user, upstream, restart } = await claude();
  upstream.cap = ["low", "medium", "high"];
  await user.say("low");
  expect(await user.say("max")).toMatchObject({
    status: 200,
    sent: { effort: "low" },
    line: { reason: "update_refused" },
  });
  await restart();
  expect((await user.say("high")).layout).toBe("user low assistant user assistant user high");
});

test("a retraction that the store missed still holds", async () => {
  const { user, upstream, stateDir } = await claude();
  const rival = closing(new DatabaseSync(join(stateDir, "state.db")));
  upstream.cap = ["low"];
  upstream.intercept = () => void (upstream.requests.length === 1 && rival.exec("BEGIN IMMEDIATE"));
  await user.say("max");
  rival.exec("ROLLBACK");
  expect((await user.say("low")).layout).toBe("user assistant user low");
});

test("an answered update that is refused later is given up, unless the refusal is the client's own", async () => {
  const { user, upstream, notices } = await claude();
  await user.say("look max");
  upstream.cap = ["low", "high", "max"];
  expect((await user.result({ thinking: { type: "adaptive", block_binding: {} } })).status).toBe(400);
  expect(await user.step([])).toMatchObject({ status: 200, sent: { effort: "max", dropped: [] } });
  upstream.cap = ["low", "high"];
  const tries = [await user.say("low"), await user.step([]), await user.step([])];
  expect(tries.map(({ status }) => status)).toEqual([400, 400, 200]);
  expect([(await user.say("high")).sent.effort, notices.join()]).toEqual([
    "high",
    expect.stringContaining("earlier thinking"),
  ]);
});

test("between_tools takes no new update, but keeps the old", async () => {
  const { user } = await claude();
  await user.say("low");
  const next = await user.say("max", [], { thinking: { type: "between_tools" } });
  expect(next).toMatchObject({
    status: 200,
    layout: "user low assistant user",
    line: { reason: "thinking_mode" },
  });
});

test("updates are replayed for ever: years later, under shadow and in a side request", async () => {
  const r = await claude();
  await r.user.say("look low");
  await r.user.result();
  await yearsLater(r);
  await r.restart({ shadow: true });
  expect((await r.user.say("max")).layout).toBe("user low assistant user assistant user medium");
  expect((await r.user.say("CRITICAL: Respond with TEXT ONLY")).line).toMatchObject({
    kind: "side",
    history_updates_replayed: 2,
  });
  expect(r.upstream.requests.filter((each) => each.error)).toEqual([]);
});

test("no update goes out that could not be saved", async () => {
  const { user, stateDir, restart } = await claude();
  mkdirSync(join(stateDir, "state.db"));
  expect(await user.say("low")).toMatchObject({
    layout: "user",
    line: { source: "held", reason: "store_unavailable" },
  });
  rmSync(join(stateDir, "state.db"), { recursive: true });
  await restart();
  expect((await user.say("max")).layout).toBe("user assistant user max");
});

test("a state folder deleted under a running router is written anew", async () => {
  const { user, stateDir, restart, notices } = await claude();
  await user.say("low");
  rmSync(stateDir, { recursive: true });
  await user.say("max");
  await restart();
  expect([(await user.say("high")).layout, notices]).toEqual([
    "user low assistant user max assistant user high",
    [],
  ]);
});

test("with its record gone, a conversation recovers once and stays so", async () => {
  const { user, stateDir, restart, upstream, notices } = await claude();
  await user.say("low");
  await restart({ stateDir: join(stateDir, "empty") });
  expect(await user.say("look max")).toMatchObject({
    status: 200,
    line: { reason: "record_lost", source: "jev", effort: "max" },
  });
  await restart({ stateDir: join(stateDir, "empty") });
  await user.result();
  await user.say("low");
  expect([upstream.requests.filter((each) => each.error).length, notices]).toEqual([
    1,
    [expect.stringContaining("record")],
  ]);
  expectCacheHits(upstream.requests.slice(2));
});

test.each([
  [{ model: "claude-sonnet-5" }, "unsupported_model"],
  [{ thinking: { type: "disabled" } }, "thinking_mode"],
  [{ thinking: { type: "between_tools" } }, "thinking_mode"],
])("%j passes untouched, or is refused with a 403", async (rest, reason) => {
  const { send, restart } = await claude();
  const body = JSON.stringify({ ...BASE, messages: [{ role: "user", content: "hi" }], ...rest });
  const { sent, line } = await send(body);
  expect([sent.raw.toString(), sent.headers["anthropic-beta"], line.reason]).toEqual([
    body,
    undefined,
    reason,
  ]);
  await restart({ unroutable: "reject" });
  expect([(await send(body)).status, (await send("{")).status]).toEqual([403, 400]);
});

test("a stream's usage is normalised", async () => {
  const { send } = await claude();
  const { line, sent } = await send({ ...BASE, stream: true, messages: [{ role: "user", content: "hi" }] });
  const written = sent.usage.input_tokens_details.cache_write_tokens;
  expect(line).toMatchObject({
    outcome: "completed",
    cached_input_tokens: 0,
    cache_write_tokens: written,
    output_tokens: 30,
    reasoning_tokens: 10,
  });
  expect(line.input_tokens).toBeGreaterThan(written);
});

/** The same messages as another request of the client's might spell them. */
function respelled(messages, pick) {
  return messages.map(({ role, content, ...rest }, index) => {
    if (role === "assistant" || content.length === 0) return { content, ...rest, role };
    const blocks =
      typeof content === "string"
        ? [{ text: content, type: "text" }]
        : content.map(({ cache_control: _, ...block }) => block);
    if (index === pick % messages.length)
      return {
        role,
        ...rest,
        content: blocks.map((block) => ({ ...block, cache_control: { type: "ephemeral" } })),
      };
    return { role, ...rest, content: blocks[0].text ?? blocks };
  });
}

test("over random conversations no signature breaks, and only updates are added", async () => {
  const r = await claude();
  const move = fc.record({
    move: fc.constantFrom(
      "say",
      "say",
      "result",
      "result",
      "retry",
      "return",
      "restart",
      "statement",
      "model",
    ),
    effort: fc.constantFrom("low", "high", "max"),
    pick: fc.nat(99),
  });
  let run = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(move, { maxLength: 14, size: "max" }), async (moves) => {
      const user = client(r);
      const states = [];
      let rest = {};
      r.upstream.requests.length = 0;
      await user.say(`look ${run++}`);
      for (const [n, { move, effort, pick }] of moves.entries()) {
        states.push({ messages: user.messages, reply: user.reply });
        user.messages = respelled(user.messages, pick);
        if (move === "restart") await r.restart({ maxEffort: pick % 2 ? "max" : "xhigh" });
        if (move === "return") Object.assign(user, states[pick % states.length]);
        if (move === "model") rest = { model: pick % 2 ? "claude-sonnet-5-6" : "claude-fable-5-2" };
        r.jev.choose = (_, labels) => (labels.includes(effort) ? effort : "high");
        const own = move === "statement" ? [{ ...statement(effort), content: "A note." }] : [];
        const inLoop = move === "result" && user.reply.content.at(-1).id;
        const { sent, line } = await (move === "retry"
          ? user.step([], rest)
          : inLoop
            ? user.result(rest)
            : user.say(`look ${n}`, own, rest));

        const ours = /,\{"role":"system","content":\[\],"output_config":\{"effort":"\w+"\}\}/g;
        expect(sent.raw.toString().replace(ours, "")).toBe(
          JSON.stringify({ ...BASE, messages: user.messages, ...rest }),
        );
        expect(line.effort).toBe(sent.effort);
        expect(sent.items.some(isStatement)).toBe(true);
      }
      expect(r.upstream.requests.map((each) => each.error).filter(Boolean)).toEqual([]);
    }),
    { numRuns: 60 },
  );
});
