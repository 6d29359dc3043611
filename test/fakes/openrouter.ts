import { canonical } from "./anthropic-rules.ts";
import {
  EFFORTS,
  effortOf,
  isClaude,
  isUpdate,
  rendered,
  requestEffort,
  signature,
  validationError,
} from "./openrouter-rules.ts";
import { prefixCache } from "./prefix-cache.ts";
import { asksForSummary, scripted, textOf } from "./script.ts";
import { json, listen, tryParse } from "./server.ts";
import { isStripCheck } from "./strip-check.ts";

export const PROCESSING = ": OPENROUTER PROCESSING\n\n";
export const chunk = (value) => `data: ${JSON.stringify(value)}\n\n`;

/**
 * OpenRouter's Chat Completions API with a prompt cache, Claude's signatures and its refusals. `fake.cap` lists
 * the efforts that an update may name. With `fake.refusesInStream`, a stream gets its refusal after a 200.
 */
export async function fakeOpenRouter({ model = scripted() } = {}) {
  const cache = prefixCache();
  let count = 0;

  const fake = await listen(async (request, response) => {
    const body = tryParse(request.raw);
    request.body = body;
    const refuse = (code, error) => json(response, code, { error: { code, ...error } });
    const stream = (text) =>
      response.writeHead(200, { "content-type": "text/event-stream" }).end(PROCESSING + text);
    (isStripCheck(request) ? fake.checks : fake.requests).push(request);
    if (await fake.gateway?.(request, response)) return;
    if (!isStripCheck(request) && (await fake.intercept?.(request, response))) return;
    if (!request.headers.authorization) return refuse(401, { message: "No auth credentials found" });
    if (!/\/chat\/completions(?:\?|$)/.test(request.path)) return refuse(404, { message: "Not Found" });

    const head = { id: `gen-${++count}`, created: 1_800_000_000, model: body?.model };
    request.error = validationError(body, fake.cap);
    if (request.error && body?.stream && fake.refusesInStream) {
      const choices = [{ index: 0, delta: { content: "" }, finish_reason: "error" }];
      return stream(chunk({ ...head, error: { code: 400, ...request.error }, choices }));
    }
    if (request.error) return refuse(400, request.error);

    const { messages, tools = [] } = body;
    Object.assign(request, {
      items: messages,
      tools: tools.map((tool) => tool.function.name),
      turns: messages.flatMap(turnsOf),
      effort: effortOf(body),
    });
    const isEnding = (_, index) => ["user", "tool"].includes(messages[index].role);
    const prefix = [body.model, requestEffort(body), canonical(tools)];
    const { total, cached, write } = cache(prefix, messages.map(rendered), isEnding);
    const details = { cached_tokens: cached, cache_write_tokens: write };
    // Under the name that the other fakes give it, so that one check serves them all.
    request.usage = { input_tokens_details: details };
    const usage = {
      prompt_tokens: total,
      prompt_tokens_details: details,
      completion_tokens: 30,
      completion_tokens_details: { reasoning_tokens: 10 },
      total_tokens: total + 30,
    };

    const message = replyOf(fake.model(request), count, body);
    const finish_reason = message.tool_calls ? "tool_calls" : "stop";
    if (body.stream)
      return stream(`${chunksOf(head, message, finish_reason, usage).join("")}data: [DONE]\n\n`);
    const choices = [{ index: 0, message, finish_reason }];
    json(response, 200, { ...head, object: "chat.completion", choices, usage });
  });

  return Object.assign(fake, {
    baseUrl: `${fake.url}/api/v1`,
    model,
    cap: EFFORTS,
    refusesInStream: false,
    intercept: undefined,
    gateway: undefined,
    requests: [],
    checks: [],
    steps: () =>
      fake.requests.filter(({ tools, turns }) => tools?.length > 0 && !asksForSummary(turns.at(-1)?.prompt)),
  });
}

function turnsOf(message) {
  const text = isUpdate(message) ? "" : textOf(message.content);
  if (message.role === "assistant") return { answer: text, call: message.tool_calls?.length > 0 };
  return message.role === "user" ? { prompt: text } : [];
}

function replyOf(move, id, body) {
  const reasoning = `Thought ${id}.`;
  const detail = isClaude(body)
    ? {
        type: "reasoning.text",
        text: reasoning,
        signature: signature(body, body.messages.length),
        format: "anthropic-claude-v1",
      }
    : { type: "reasoning.encrypted", id: `rs_${id}`, data: `sealed_${id}`, format: "openai-responses-v1" };
  const call = { name: move.tool, arguments: JSON.stringify(move.args) };
  return {
    role: "assistant",
    content: move.text ?? null,
    reasoning,
    reasoning_details: [{ ...detail, index: 0 }],
    ...(move.tool && { tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: call }] }),
  };
}

/** The usage comes in a chunk of its own, after the one that ends the choice. */
function chunksOf(head, { role, content, tool_calls, ...reasoning }, finish_reason, usage) {
  const choice = (delta, reason = null) => ({
    choices: [{ index: 0, delta: { role, content: "", ...delta }, finish_reason: reason }],
  });
  const parts = [choice(reasoning), choice({ content, tool_calls }), choice({}, finish_reason)];
  return [...parts, { ...choice({}), usage }].map((part) =>
    chunk({ ...head, object: "chat.completion.chunk", ...part }),
  );
}
