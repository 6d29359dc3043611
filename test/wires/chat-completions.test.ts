import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createChatCompletionsWire } from "../../src/wires/chat-completions/index.ts";
import { createMessagesWire } from "../../src/wires/messages/index.ts";
import { createReplyReader } from "../../src/wires/reply-reader.ts";
import { anyUpdate } from "../fakes/gateway.ts";
import { chunk, PROCESSING } from "../fakes/openrouter.ts";
import { isUpdate, updateMessage } from "../fakes/openrouter-rules.ts";
import { scripted } from "../fakes/script.ts";
import { json } from "../fakes/server.ts";
import { expectCacheHits, expectPrefixIntact } from "../support/prefix.ts";
import { rig } from "../support/rig.ts";
import { withUsers } from "../support/users.ts";

const GPT = "openai/gpt-6-astra";
const CLAUDE = "anthropic/claude-opus-5.5";
const SYSTEM = { role: "system", content: "Be careful. ".repeat(400) };
const tools = [{ type: "function", function: { name: "read" } }];
const hi = [{ role: "user", content: "hi" }];
const read = (body, wire = createChatCompletionsWire()) =>
  wire.read(Buffer.from(typeof body === "string" ? body : JSON.stringify(body)));

/** A client that keeps what the model answers, reasoning and all, and answers each tool call. */
function client({ send }, model) {
  const own = {
    messages: [SYSTEM],
    async step(added, rest, call) {
      own.messages = [...own.messages, ...added];
      own.body = { model, tools, messages: own.messages, ...rest };
      const result = await send(own.body, call);
      if (result.status === 200) own.reply = JSON.parse(result.text).choices[0].message;
      return result;
    },
    say: (content, extra = [], rest = {}, call = {}) =>
      own.step([...own.closing(), { role: "user", content }, ...extra], rest, call),
    result: (rest) => own.step(own.closing(), rest),
    closing() {
      const results = own.reply?.tool_calls?.map(({ id }) => ({
        role: "tool",
        tool_call_id: id,
        content: "ok",
      }));
      return own.reply ? [own.reply, ...(results ?? [])] : [];
    },
  };
  return own;
}

async function openRouter(model, options) {
  const r = await rig({ predict: false, ...options }, "chat/completions");
  r.upstream.model = scripted({ look: [{ tool: "read", args: { a: 1, b: 2 } }] });
  r.jev.choose = (state) =>
    state.new_user_message ? (/low|xhigh|max/.exec(state.user_request)?.[0] ?? "high") : "low";
  return { ...r, user: client(r, model) };
}

test.each([
  [GPT, "system high user assistant tool low assistant max user", "high low max"],
  [CLAUDE, "system user high assistant tool assistant user max", "high high max"],
])("%s takes updates by its own rule, and keeps its cache", async (model, layout, efforts) => {
  const { user, upstream, lines, notices } = await openRouter(model);
  await user.say("look");
  await user.result();
  expect((await user.say("max")).layout).toBe(layout);
  for (const each of [upstream.requests, lines])
    expect(each.map(({ effort }) => effort).join(" ")).toBe(efforts);
  expectCacheHits(upstream.requests);
  expect([upstream.checks.map(({ error }) => error.message), notices]).toEqual([
    [expect.stringContaining("jev-router-check")],
    [],
  ]);
});

test("on Claude, verbosity is the client's effort, and a change of it keeps the cache", async () => {
  const { user } = await withUsers("chat/completions", { maxEffort: undefined });
  const client = user();
  const at = (verbosity) => ({ body: { model: CLAUDE, verbosity, reasoning: { effort: "high" } } });
  expect((await client.say("medium", at("low"))).line).toMatchObject({ own_effort: "low", effort: "medium" });
  const { sent, line } = await client.say("low", at("xhigh"));
  expect([sent.body.verbosity, line.effort]).toEqual(["low", "xhigh"]);
});

test.each([
  [{ id: "context-compression" }, "auto_truncation"],
  [{ id: "context-compression", enabled: false }, null],
])("the plugin %j gives the reason %s", async (plugin, reason) => {
  const { user } = await withUsers("chat/completions");
  expect((await user().say("low", { body: { plugins: [plugin] } })).line.reason).toBe(reason);
});

test("on Claude, no update goes beside the client's own", async () => {
  const { user } = await openRouter(CLAUDE);
  expect((await user.say("low", [updateMessage("max")])).line).toMatchObject({
    reason: "no_slot",
    effort: "max",
  });
  expect(await user.say("low", [updateMessage("max")])).toMatchObject({
    layout: "system user max assistant user max",
    line: { reason: "no_slot" },
  });
});

test("on Claude, a picked variant leaves the request-level effort as it was", async () => {
  const { user, upstream } = await openRouter(CLAUDE);
  await user.say("low", [], {}, { hasVariants: true });
  const { sent } = await user.say(
    "hi",
    [],
    { reasoning: { effort: "max" } },
    { hasVariants: true, pin: "max" },
  );
  expect([sent.effort, "reasoning" in sent.body]).toEqual(["max", false]);
  expectCacheHits(upstream.requests);
});

test("with its record gone, a Claude conversation goes on without its earlier reasoning", async () => {
  const { user, stateDir, restart, upstream, notices } = await openRouter(CLAUDE);
  await user.say("low");
  await restart({ stateDir: join(stateDir, "empty") });
  expect(await user.say("look max")).toMatchObject({
    status: 200,
    line: { reason: "record_lost", effort: "max" },
  });
  await user.result();
  const replies = (await user.say("low")).sent.body.messages.filter(({ role }) => role === "assistant");
  expect(replies.map((reply) => "reasoning_details" in reply)).toEqual([false, true, true]);
  expect([upstream.requests.filter(({ error }) => error).length, notices.length]).toEqual([1, 1]);
  expectCacheHits(upstream.requests.slice(2));
});

test("a turn on a model without updates gets none, and Claude's are back after it", async () => {
  const { user, upstream } = await openRouter(CLAUDE);
  await user.say("low");
  const other = await user.say("max", [], { model: "google/gemini-3" });
  expect(other.layout).toBe("system user assistant user");
  expect((await user.say("max")).layout).toBe("system user low assistant user assistant user max");
  expect(upstream.requests.filter(({ error }) => error)).toEqual([]);
});

describe.each([GPT, CLAUDE])("on %s", (model) => {
  test.each([false, true])(
    "a refused update is retracted unseen (in the stream: %s)",
    async (refusesInStream) => {
      const { send, upstream } = await openRouter();
      Object.assign(upstream, { cap: ["low"], refusesInStream });
      const { status, text, layout, line } = await send({ model, messages: hi, stream: true });
      expect([status, text.includes("error"), layout, line.reason]).toEqual([
        200,
        false,
        "user",
        "update_refused",
      ]);
    },
  );

  test("a stream's usage is logged", async () => {
    const { line, sent } = await (await openRouter()).send({
      model,
      messages: [SYSTEM, ...hi],
      stream: true,
    });
    const written = sent.usage.input_tokens_details.cache_write_tokens;
    expect(line).toMatchObject({
      outcome: "completed",
      cached_input_tokens: 0,
      cache_write_tokens: written,
      output_tokens: 30,
      reasoning_tokens: 10,
    });
    expect(line.input_tokens).toBeGreaterThanOrEqual(written);
  });
});

test("a rate limit inside a stream is not blamed on the update", async () => {
  const { send, upstream, notices } = await openRouter();
  const text = PROCESSING + chunk({ error: { code: 429, message: "Provider returned error" } });
  upstream.intercept = (_, response) => response.end(text);
  expect(await send({ model: GPT, messages: hi, stream: true })).toMatchObject({
    text,
    line: { outcome: "failed" },
  });
  expect([upstream.requests.length, notices]).toEqual([1, []]);
});

test.each([
  [["stop", null], "completed"],
  [["length", "stop"], "incomplete"],
  [["content_filter"], "incomplete"],
  [["error", "length"], "failed"],
  [["tool_calls", "error"], "failed"],
  [[null], undefined],
])("a stream that finishes with %j is %s", (reasons, outcome) => {
  const reader = createReplyReader(createChatCompletionsWire());
  const chunks = reasons.map((finish_reason) => chunk({ choices: [{ finish_reason }], usage: null }));
  const text = [
    PROCESSING,
    ...chunks,
    chunk({ choices: [], usage: { prompt_tokens: 7 } }),
    "data: [DONE]\n\n",
  ];
  for (const byte of Buffer.from(text.join(""))) reader.feed(Uint8Array.of(byte));
  expect([reader.end().outcome, reader.end().usage.input_tokens]).toEqual([outcome, 7]);
});

test.each([
  [{ model: "anthropic/claude-sonnet-5" }, "unsupported_model"],
  [{ model: `${GPT}-pro` }, "unsupported_model"],
  [{ model: GPT, reasoning: { mode: "pro" } }, "pro_mode"],
  [{ model: GPT, temperature: 0.5 }, "sampling_parameters"],
  [{ model: GPT, transforms: ["middle-out"] }, "auto_truncation"],
  [{ model: GPT, messages: undefined, prompt: "hi" }, "no_messages"],
  [{ model: CLAUDE, reasoning: { enabled: false } }, "thinking_mode"],
  [{ model: CLAUDE, reasoning_effort: "none" }, "thinking_mode"],
  [{ model: CLAUDE, reasoning: { max_tokens: 2000 } }, "thinking_mode"],
])("%j passes untouched", async (rest, reason) => {
  const body = JSON.stringify({ messages: hi, ...rest });
  const { sent, line } = await (await openRouter()).send(body);
  expect([sent.raw.toString(), line.reason]).toEqual([body, reason]);
});

test("the request-level effort is set or removed wherever the client has it, and the rest stays", async () => {
  const members = fc.shuffledSubarray(
    [["model", GPT], ["messages", hi], ["user", 'a,"b"'], ["reasoning"], ["reasoning_effort"]],
    { minLength: 5 },
  );
  const reasoning = fc.constantFrom(
    undefined,
    null,
    { effort: "low" },
    { exclude: true },
    { effort: "low", exclude: true },
  );
  const [shorthand, base] = [fc.constantFrom(undefined, null, "low"), fc.constantFrom("", "low", "max")];
  await fc.assert(
    fc.property(
      members,
      reasoning,
      shorthand,
      base,
      fc.nat(2),
      (entries, reasoning, reasoning_effort, base, indent) => {
        const body = { ...Object.fromEntries(entries), reasoning, reasoning_effort };
        const { pieces } = read(JSON.stringify(body, null, indent)).write({ base, updates: [] });
        const sent = JSON.parse(Buffer.concat(pieces));
        const stated = [sent.reasoning?.effort, sent.reasoning_effort].filter(Boolean);
        expect([...new Set(stated)]).toEqual(base ? [base] : []);
        expect(sent).toMatchObject({ model: GPT, messages: hi, user: body.user });
        expect(sent.reasoning?.exclude).toBe(reasoning?.exclude);
        expect(sent.reasoning).not.toEqual({});
      },
    ),
    { numRuns: 400 },
  );
});

test("hashes have a seed of their own, and only GPT's depend on the model", () => {
  const wire = createChatCompletionsWire();
  const hash = (model, on = wire) => read({ model, messages: hi }, on).items[0].hash;
  expect(hash("anthropic/claude-fable-5.1")).toBe(hash(CLAUDE));
  const others = [hash(GPT), hash("openai/gpt-6-sol"), hash(CLAUDE, createMessagesWire())];
  expect(new Set([hash(CLAUDE), ...others]).size).toBe(4);
});

test("Claude's hash ignores the system prompt's text and the reasoning, but nothing else that it reads", () => {
  const reply = (text, rest) => ({
    role: "assistant",
    tool_calls: [{ id: "1", function: { arguments: text } }],
    ...rest,
  });
  const hash = (...messages) => read({ model: CLAUDE, messages }).items.at(-1).hash;
  const plain = hash(SYSTEM, ...hi, reply("{}"));
  const thought = reply(" { } ", { reasoning: "Hm.", reasoning_details: [{ signature: "s" }] });
  expect(hash({ ...SYSTEM, content: "You are Sonnet." }, ...hi, thought)).toBe(plain);
  const deep = "[".repeat(50_000) + "]".repeat(50_000);
  const others = [reply('{"a":1}'), reply("{"), reply(deep), reply("{}", { content: "Look." })];
  expect(
    new Set([plain, hash(...hi, reply("{}")), ...others.map((each) => hash(SYSTEM, ...hi, each))]).size,
  ).toBe(6);
});

test("any JSON in a message is read without a fault", async () => {
  const value = fc.jsonValue({ maxDepth: 2 });
  const names = ["content", "tool_calls", "tool_call_id", "reasoning_details", "configuration_update"];
  const role = fc.constantFrom("system", "user", "assistant", "tool", 7);
  const message = fc.record(
    { role, ...Object.fromEntries(names.map((name) => [name, value])) },
    { requiredKeys: [] },
  );
  await fc.assert(
    fc.property(fc.array(message, { minLength: 1 }), (messages) => {
      const { items, events } = read({ model: CLAUDE, messages });
      expect(new Set(items.map(({ hash }) => hash)).size).toBe(messages.length);
      for (const { text } of items.flatMap((_, index) => events(index))) expect(text).toBeTypeOf("string");
    }),
  );
});

/** The same messages as OpenCode's next request might spell them, with the cache mark on another. */
function respelled(messages, pick) {
  const cache_control = { type: "ephemeral" };
  return messages.map(({ role, content, cache_control: _, ...rest }, index) => {
    const text = content?.[0]?.text ?? content;
    if (!text) return { ...rest, content: role === "assistant" && pick % 2 ? null : "", role };
    if (index !== pick % messages.length) return { content: text, role, ...rest };
    if (pick % 3 === 0) return { role, content: text, ...rest, cache_control };
    return { role, content: [{ type: "text", text, cache_control }], ...rest };
  });
}

test.each([
  [GPT, GPT],
  [CLAUDE, "anthropic/claude-fable-5.2"],
])(
  "over random conversations on %s nothing is refused, and only updates are added",
  async (model, second) => {
    const r = await openRouter(model);
    const moves = ["say", "say", "result", "result", "retry", "return", "restart", "statement", "model"];
    const move = fc.record({
      move: fc.constantFrom(...moves),
      effort: fc.constantFrom("low", "high", "max"),
      pick: fc.nat(99),
    });
    let run = 0;
    await fc.assert(
      fc.asyncProperty(fc.array(move, { maxLength: 14, size: "max" }), async (steps) => {
        const user = client(r, model);
        const states = [];
        const rest = { reasoning: { effort: "medium" } };
        r.upstream.requests.length = 0;
        await user.say(`look ${run++}`, [], rest);
        for (const [n, { move, effort, pick }] of steps.entries()) {
          states.push({ messages: user.messages, reply: user.reply });
          if (model === CLAUDE) user.messages = respelled(user.messages, pick);
          if (move === "restart") await r.restart({ maxEffort: pick % 2 ? "max" : "xhigh" });
          if (move === "return") Object.assign(user, states[pick % states.length]);
          if (move === "model") rest.model = pick % 2 ? model : second;
          r.jev.choose = (_, labels) => (labels.includes(effort) ? effort : "high");
          const own = move === "statement" ? [{ name: "own", ...updateMessage(effort) }] : [];
          const inLoop = move === "result" && user.reply.tool_calls;
          const { sent, line } = await (move === "retry"
            ? user.step([], rest)
            : inLoop
              ? user.result(rest)
              : user.say(`look ${n}`, own, rest));

          const ours =
            /,\{"role":"system","content":"","configuration_update":\{"reasoning":\{"effort":"\w+"\}\}\}/g;
          expect(sent.raw.toString().replace(ours, "")).toBe(JSON.stringify(user.body));
          expect(line.effort).toBe(sent.effort);
          expect(sent.items.some(isUpdate)).toBe(true);
        }
        expect(r.upstream.requests.map(({ error }) => error).filter(Boolean)).toEqual([]);
        if (model === GPT) expectPrefixIntact(r.upstream.requests, (each) => isUpdate(each) && !each.name);
      }),
      { numRuns: 40 },
    );
  },
);

test("a 404 for want of an endpoint that takes updates never reaches the client", async () => {
  const { user, upstream } = await withUsers("chat/completions");
  upstream.gateway = (request, response) => {
    if (!anyUpdate(request)) return false;
    json(response, 404, { error: { code: 404, message: "No endpoints found that support this request." } });
    return true;
  };
  expect((await user().say("max")).line).toMatchObject({ reason: "update_refused", outcome: "completed" });
});
