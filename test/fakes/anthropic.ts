import {
  blocksOf,
  canonical,
  effortOf,
  mismatches,
  preamble,
  signature,
  validationError,
} from "./anthropic-rules.ts";
import { prefixCache } from "./prefix-cache.ts";
import { asksForSummary, scripted, textOf } from "./script.ts";
import { json, listen, sse, tryParse } from "./server.ts";
import { isStripCheck } from "./strip-check.ts";

/** The Messages API with its prompt cache, its thinking signatures and its refusals. */
export async function fakeAnthropic({ model = scripted() } = {}) {
  const cache = prefixCache();
  const threads = new Map();
  let count = 0;

  /** The request with the part that its thread holds put back. */
  function withThread(body) {
    if (body?.thread?.type !== "continue") return body ?? {};
    const held = threads.get(body.thread.previous_message_id);
    return held && { ...body, ...held, messages: [...held.messages, ...body.messages] };
  }

  const fake = await listen(async (request, response) => {
    request.body = tryParse(request.raw);
    const refuse = (status, type, message) =>
      json(response, status, { type: "error", error: { type, message } });
    (isStripCheck(request) ? fake.checks : fake.requests).push(request);
    if (await fake.gateway?.(request, response)) return;
    if (!isStripCheck(request) && (await fake.intercept?.(request, response))) return;
    const { headers, path } = request;
    if (!headers["x-api-key"] && !headers.authorization)
      return refuse(401, "authentication_error", "x-api-key header is required");
    if (!/\/messages(?:\/count_tokens)?(?:\?|$)/.test(path))
      return refuse(404, "not_found_error", "Not found");
    const body = withThread(request.body);
    if (!body) return refuse(404, "not_found_error", "thread_not_found");
    // A `continue` must repeat what its `create` had of these.
    const betas = (headers["anthropic-beta"] ?? "").split(",").map((each) => each.trim());
    const fingerprint = JSON.stringify([body.thinking, body.output_config, betas.filter(Boolean).sort()]);
    const isMismatch = body.fingerprint !== undefined && body.fingerprint !== fingerprint;
    request.error = isMismatch ? "thread_fingerprint_mismatch" : validationError(body, headers, fake.cap);
    if (request.error) return refuse(400, "invalid_request_error", request.error);
    if (path.includes("/count_tokens")) return json(response, 200, { input_tokens: 100 });

    const { messages } = body;
    const turns = messages.flatMap(turnsOf);
    const tools = (body.tools ?? []).map((tool) => tool.name);
    Object.assign(request, {
      items: messages,
      tools,
      turns,
      effort: effortOf(body),
      dropped: mismatches(body),
    });
    // Thinking is part of the cached prefix, unless it was dropped.
    const thinks = ({ content }, index) =>
      !request.dropped.includes(index) && blocksOf(content).some(({ type }) => type === "thinking");
    const read = messages.map((message, index) => [canonical(message), thinks(message, index)]);
    const head = [body.model, body.output_config?.effort, preamble(body)];
    const { total, cached, write } = cache(head, read, (_, index) => messages[index].role === "user");
    request.usage = { input_tokens_details: { cached_tokens: cached, cache_write_tokens: write } };

    const move = fake.model(request);
    const id = ++count;
    const thinking = {
      type: "thinking",
      thinking: `Thought ${id}.`,
      signature: signature(body, messages.length),
    };
    const action = move.tool
      ? { type: "tool_use", id: `toolu_${id}`, name: move.tool, input: move.args }
      : { type: "text", text: move.text };
    const message = {
      id: `msg_${id}`,
      type: "message",
      role: "assistant",
      model: body.model,
      content: [
        ...(move.before ?? []),
        ...(body.thinking && body.thinking.type !== "disabled" ? [thinking] : []),
        action,
      ],
      stop_reason: move.tool ? "tool_use" : "end_turn",
      input_transformations: request.dropped.map((index) => ({
        type: "thinking_dropped",
        path: `messages.${index}.content.0`,
        reason: "prefix_binding_mismatch",
      })),
      usage: {
        input_tokens: total - cached - write,
        cache_read_input_tokens: cached,
        cache_creation_input_tokens: write,
        output_tokens: 30,
      },
    };
    request.reply = message;
    if (body.thread) {
      const reply = { role: "assistant", content: message.content };
      threads.set(message.id, {
        system: body.system,
        tools: body.tools,
        fingerprint,
        messages: [...messages, reply],
      });
    }
    if (!body.stream) return json(response, 200, message);
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .end([...messageEvents(message)].map(sse).join(""));
  });

  return Object.assign(fake, {
    baseUrl: `${fake.url}/v1`,
    model,
    cap: ["low", "medium", "high", "xhigh", "max"],
    intercept: undefined,
    gateway: undefined,
    requests: [],
    checks: [],
    steps: () =>
      fake.requests.filter(({ tools, turns }) => tools?.length > 0 && !asksForSummary(turns.at(-1)?.prompt)),
  });
}

function turnsOf({ role, content }) {
  const text = textOf(blocksOf(content).filter(({ type }) => type === "text"));
  if (role === "assistant")
    return { answer: text, call: blocksOf(content).some(({ type }) => type === "tool_use") };
  return role === "user" && text ? { prompt: text } : [];
}

function* messageEvents({ content, stop_reason, usage, ...message }) {
  yield {
    type: "message_start",
    message: { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
  };
  for (const [index, block] of content.entries()) {
    const delta = (delta) => ({ type: "content_block_delta", index, delta });
    const empty = { thinking: { thinking: "", signature: "" }, text: { text: "" }, tool_use: { input: {} } }[
      block.type
    ];
    yield { type: "content_block_start", index, content_block: { ...block, ...empty } };
    if (block.type === "text") yield delta({ type: "text_delta", text: block.text });
    if (block.type === "tool_use")
      yield delta({ type: "input_json_delta", partial_json: JSON.stringify(block.input) });
    if (block.type === "thinking") {
      yield delta({ type: "thinking_delta", thinking: block.thinking });
      yield delta({ type: "signature_delta", signature: block.signature });
    }
    yield { type: "content_block_stop", index };
  }
  const totals = {
    input_tokens: null,
    output_tokens: usage.output_tokens,
    output_tokens_details: { thinking_tokens: 10 },
  };
  yield { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage: totals };
  yield { type: "message_stop" };
}
