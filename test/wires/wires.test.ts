import { describe, expect, test } from "vitest";
import { FAMILIES } from "../../src/catalogue/families.ts";
import { createChatCompletionsWire } from "../../src/wires/chat-completions/index.ts";
import { createMessagesWire } from "../../src/wires/messages/index.ts";
import { createOpenCode2Wire } from "../../src/wires/opencode-2/index.ts";
import { HTTP_WIRES } from "../../src/wires/registry.ts";
import { createReplyReader } from "../../src/wires/reply-reader.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { chunk } from "../fakes/openrouter.ts";
import { sse } from "../fakes/server.ts";
import { toolRound, user } from "../support/items.ts";

const text = (text) => [{ type: "text", text }];
const overHttp = (name) => ({
  body: (model, items) => Buffer.from(JSON.stringify({ model, [name]: items })),
  items: ({ pieces }) => JSON.parse(Buffer.concat(pieces))[name],
});
const inOpenCode2 = (provider, model) => ({
  create: createOpenCode2Wire,
  model,
  body: (model, messages) => ({
    stream: "one",
    provider,
    family: FAMILIES[provider === "anthropic" ? "claude" : "gpt"],
    model,
    messages,
    settings: {},
  }),
  items: ({ messages }) => messages,
  prompt: (words) => ({ role: "user", content: text(words) }),
  round: [
    {
      role: "assistant",
      content: [
        { type: "reasoning", text: "private" },
        { type: "tool-call", id: "call_1", name: "bash", input: {} },
      ],
    },
    { role: "tool", content: [{ type: "tool-result", id: "call_1", result: { type: "text", value: "ok" } }] },
  ],
});

const inChat = (model) => ({
  ...overHttp("messages"),
  create: createChatCompletionsWire,
  model,
  prompt: (words) => ({ role: "user", content: words }),
  round: [
    {
      role: "assistant",
      content: null,
      reasoning: "private",
      tool_calls: [{ id: "call_1", type: "function", function: { name: "bash", arguments: "{}" } }],
    },
    { role: "tool", tool_call_id: "call_1", content: "ok" },
  ],
});

/** Each wire, with the way to spell a prompt and a tool round in it. */
const WIRES = {
  responses: {
    ...overHttp("input"),
    create: createResponsesWire,
    model: "gpt-6-astra",
    prompt: user,
    round: toolRound(1, "ok", "bash", {}),
  },
  messages: {
    ...overHttp("messages"),
    create: createMessagesWire,
    model: "claude-opus-5-6",
    prompt: (words) => ({ role: "user", content: words }),
    round: [
      {
        role: "assistant",
        content: [
          { type: "thinking", thinking: "private" },
          { type: "tool_use", id: "call_1", name: "bash", input: {} },
        ],
      },
      { role: "user", content: [{ type: "tool_result", tool_use_id: "call_1", content: "ok" }] },
    ],
  },
  "Chat Completions with GPT": inChat("openai/gpt-6-astra"),
  "Chat Completions with Claude": inChat("anthropic/claude-opus-5.6"),
  "OpenCode 2 with GPT": inOpenCode2("openai", "gpt-6-astra"),
  "OpenCode 2 with Claude": inOpenCode2("anthropic", "claude-opus-5-6"),
};

describe.each(Object.entries(WIRES))("%s", (_, { create, model, body, items, prompt, round }) => {
  const history = [prompt("go"), ...round];
  const hashes = (wire, messages) => wire.read(body(model, messages)).items.map(({ hash }) => hash);

  test("tells prompts, replies and results apart, and shows no reasoning", () => {
    const conversation = create().read(body(model, history));
    expect(conversation.items.map(({ kind }) => kind)).toEqual(["user", "model", "result"]);
    expect(history.flatMap((_, index) => conversation.events(index))).toMatchObject([
      { type: "prompt", text: "go" },
      { type: "call", id: "call_1", name: "bash", text: "{}" },
      { type: "result", id: "call_1", text: "ok" },
    ]);
  });

  test("hashes each prefix by its content, whatever it read before", () => {
    const wire = create();
    const whole = hashes(wire, history);
    expect(hashes(wire, history.slice(0, 2))).toEqual(whole.slice(0, 2));
    const edited = [prompt("stop"), ...round];
    expect(hashes(wire, edited)).toEqual(hashes(create(), edited));
    expect(new Set([...whole, ...hashes(wire, edited)]).size).toBe(6);
  });

  test("offers no place among items that were sent, and writes an update there alone", () => {
    const longer = [...history, prompt("more")];
    const conversation = create().read(body(model, longer));
    const at = conversation.slot(3, []);
    expect([at >= 3, conversation.slot(4, [])]).toEqual([true, 4]);
    const written = items(conversation.write({ base: "", updates: [{ at, effort: "xhigh" }] }));
    expect([written.toSpliced(at, 1), JSON.stringify(written[at])]).toEqual([
      longer,
      expect.stringContaining('"xhigh"'),
    ]);
  });

  test("finds another model unroutable", () => {
    expect(create().read(body("other-1", history))).toMatchObject({
      model: { id: "other-1" },
      purpose: { kind: "unroutable", reason: "unsupported_model" },
    });
  });
});

const REPLIES = {
  responses: {
    events: [{ type: "response.completed", response: { usage: { input_tokens: 7 } } }],
  },
  messages: {
    events: [{ type: "message_start", message: { usage: { input_tokens: 7 } } }, { type: "message_stop" }],
  },
  "chat/completions": {
    events: [
      { choices: [{ finish_reason: null }] },
      { choices: [{ finish_reason: "stop" }], usage: { prompt_tokens: 7 } },
    ],
    frame: chunk,
    whole: '{"usage":{"prompt_tokens":7}}',
  },
};

describe.each(Object.entries(HTTP_WIRES))("replies on %s", (name, { create }) => {
  const wire = create();
  const { events, frame = sse, whole = '{"usage":{"input_tokens":7}}' } = REPLIES[name];
  const ending = (text) => {
    const reader = createReplyReader(wire);
    reader.feed(Buffer.from(text));
    return reader.end();
  };

  test("give their usage, streamed or not, and no outcome when cut short", () => {
    const completed = { outcome: "completed", usage: { input_tokens: 7, reasoning_tokens: null } };
    expect([ending(events.map(frame).join("")), ending(whole)]).toMatchObject([completed, completed]);
    expect([
      ending(events.slice(0, -1).map(frame).join("")).outcome,
      ending(sse({ type: "error" })).outcome,
    ]).toEqual([undefined, "failed"]);
  });

  test("have failed if they hold an error, whatever their status", () => {
    const error = JSON.stringify({ error: { message: "No." } });
    expect([ending(error).outcome, ending(`data: ${error}\n\n`).outcome]).toEqual(["failed", "failed"]);
  });
});
