import * as anthropic from "../../test/fakes/anthropic-rules.ts";
import * as openai from "../../test/fakes/openai-rules.ts";
import { sse } from "../../test/fakes/server.ts";

/** Stands in all conversation text. */
export const TEXT = "quokka";

/** How a client spells its conversation, and how the upstream reads it. */
const GPT = {
  path: "responses",
  list: "input",
  models: { plain: "gpt-6-astra", stripped: "gpt-6-sol" },
  opening: () => [{ role: "developer", content: TEXT }],
  settings: '"reasoning":{"effort":"medium"}',
  answer: () => ({ role: "assistant", content: TEXT }),
  toolRound: (id, input, output) => [
    { type: "function_call", call_id: id, name: "read", arguments: JSON.stringify(input) },
    { type: "function_call_output", call_id: id, output },
  ],
  // The order of the keys tells a client's update from the router's.
  clientsUpdate: (effort) => ({ reasoning: { effort }, type: "configuration_update" }),
  routersUpdate: String.raw`\{"type":"configuration_update","reasoning":\{"effort":"\w+"\}\}`,
  isUpdate: openai.isUpdate,
  effortOf: openai.effortOf,
  validationError: (body) => openai.validationError(body)?.message,
  delta: (delta) => sse({ type: "response.output_text.delta", delta }),
  ending: sse({ type: "response.completed", response: { usage: { input_tokens: 9, output_tokens: 1 } } }),
};

/** A signature covers the updates that came before its thinking, and here simply spells them out. */
const thinking = (signature) => ({ type: "thinking", thinking: TEXT, signature });

const CLAUDE = {
  path: "messages",
  list: "messages",
  // The fake checks no signature on this model, which leaves that to the oracle.
  models: { plain: "claude-opus-5", stripped: "claude-opus-5-stripped" },
  opening: () => [],
  settings: '"thinking":{"type":"adaptive"},"output_config":{"effort":"medium"}',
  answer: (signature) => ({
    role: "assistant",
    content: [thinking(signature), { type: "text", text: TEXT }],
  }),
  toolRound: (id, input, content, signature) => [
    { role: "assistant", content: [thinking(signature), { type: "tool_use", id, name: "read", input }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: id, content }] },
  ],
  routersUpdate: String.raw`\{"role":"system","content":\[\],"output_config":\{"effort":"\w+"\}\}`,
  isUpdate: anthropic.isStatement,
  effortOf: anthropic.effortOf,
  validationError: (body, headers) =>
    anthropic.validationError({ ...body, model: "claude-opus-5" }, headers, ["low", "medium", "high"]),
  delta: (text) => sse({ type: "content_block_delta", delta: { type: "text_delta", text } }),
  ending: sse({ type: "message_stop" }),
};

export const WIRES = { GPT, CLAUDE };

export const isFromModel = (item) => item.role === "assistant" || item.type === "function_call";
export const effortIn = (update) => (update.reasoning ?? update.output_config).effort;
export const showUpdates = (updates) => updates.map(({ at, effort }) => `${at}:${effort}`).join(" ");

/** How many of the client's items a request has, and after how many of them each of the router's updates stands. */
export function outline(wire, body) {
  const updates = [];
  for (const [index, item] of body[wire.list].entries()) {
    const isRouters = wire.isUpdate(item) && Object.keys(item)[0] !== "reasoning";
    if (isRouters) updates.push({ at: index - updates.length, effort: effortIn(item) });
  }
  return { length: body[wire.list].length - updates.length, updates };
}

/** Whether a request has thinking that was signed against other updates than those now before it. */
export function hasStaleThinking(wire, body) {
  const { updates } = outline(wire, body);
  return body[wire.list]
    .filter((item) => !wire.isUpdate(item))
    .some(({ content: [{ signature } = {}] = [] }, index) => {
      const before = updates.filter(({ at }) => at <= index);
      return signature !== undefined && signature !== `[${showUpdates(before)}]`;
    });
}
