import { zstdDecompressSync } from "node:zlib";
import { WebSocketServer } from "ws";
import { effortOf, itemsOf, validationError } from "./openai-rules.ts";
import { responseEvents } from "./openai-stream.ts";
import { prefixCache } from "./prefix-cache.ts";
import { asksForSummary, scripted, textOf } from "./script.ts";
import { json, listen, sse, tryParse } from "./server.ts";
import { isStripCheck } from "./strip-check.ts";

const REASONING_TOKENS = { none: 0, low: 40, medium: 160, high: 640, xhigh: 1280, max: 2560 };

const isResult = (item) => item?.type?.endsWith("_call_output");

/**
 * The Responses API with its prompt cache and its refusals. `fake.intercept` may answer a request instead,
 * by returning true. So may `fake.gateway`, which also sees checks for stripped updates.
 */
export async function fakeOpenAI({ model = scripted(), keys } = {}) {
  const cache = prefixCache();
  const stored = new Map();
  let count = 0;

  /** Fills in `request`, and returns the response or the error. */
  function answer(request) {
    const { body } = request;
    if (!body) return { error: { message: "We could not parse the JSON body of your request." } };
    const earlier = body.previous_response_id ? stored.get(body.previous_response_id) : [];
    if (!earlier)
      return { error: { message: "Previous response not found.", code: "previous_response_not_found" } };
    const items = [...earlier, ...itemsOf(body)];
    Object.assign(request, { items, effort: effortOf(body, items), tools: toolNames(body, items) });
    request.error = validationError(body, items) ?? fake.validationError?.(request);
    if (request.error) return { error: request.error };

    const head = [body.model, body.prompt_cache_key, body.tools, body.reasoning?.effort, body.instructions];
    const isEnding = (item, index) => item.role === "user" || (isResult(item) && !isResult(items[index + 1]));
    const { total, cached, write } = cache(head, items.map(rendered), isEnding);
    const reasoning = REASONING_TOKENS[request.effort ?? "medium"] ?? 0;
    const move = fake.model({ ...request, turns: items.map(turnOf) });
    request.usage = {
      input_tokens: move.inputTokens ?? total,
      input_tokens_details: { cached_tokens: cached, cache_write_tokens: write },
      output_tokens: reasoning + 20,
      output_tokens_details: { reasoning_tokens: reasoning },
      total_tokens: (move.inputTokens ?? total) + reasoning + 20,
    };
    const id = ++count;
    const output = outputOf(move, id, body, items);
    if (body.store !== false || request.socket) stored.set(`resp_${id}`, [...items, ...output]);
    const response = { id: `resp_${id}`, object: "response", created_at: 1_800_000_000, model: body.model };
    return { response: { ...response, status: "completed", output, usage: request.usage } };
  }

  const fake = await listen(async (request, response) => {
    const plain =
      request.headers["content-encoding"] === "zstd" ? zstdDecompressSync(request.raw) : request.raw;
    request.body = tryParse(plain);
    (isStripCheck(request) ? fake.checks : fake.requests).push(request);
    if (await fake.gateway?.(request, response)) return;
    if (!isStripCheck(request) && (await fake.intercept?.(request, response))) return;
    if (keys && !keys.includes(request.headers.authorization?.replace("Bearer ", ""))) {
      return json(response, 401, {
        error: { message: "Incorrect API key provided.", code: "invalid_api_key" },
      });
    }
    if (/\/models(?:\?|$)/.test(request.path))
      return json(response, 200, { object: "list", data: [{ id: "gpt-6-astra" }] });
    if (!/\/responses(?:\?|$)/.test(request.path))
      return json(response, 404, { error: { message: "Not found." } });

    const result = answer(request);
    if (result.error)
      return json(response, 400, { error: { type: "invalid_request_error", ...result.error } });
    request.reply = result.response;
    if (!request.body.stream) return json(response, 200, result.response);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end([...responseEvents(result.response)].map(sse).join(""));
  });

  new WebSocketServer({ server: fake.server }).on("connection", (socket, { url, headers }) => {
    socket.on("message", (raw) => {
      const request = { path: url, headers, raw, body: tryParse(raw), socket: true };
      fake.requests.push(request);
      const { error, response } = answer(request);
      const events = error ? [{ type: "error", status: 400, error }] : responseEvents(response);
      for (const event of [...(fake.openingFrames?.(request) ?? []), ...events])
        socket.send(JSON.stringify(event));
    });
  });

  return Object.assign(fake, {
    baseUrl: `${fake.url}/v1`,
    model,
    answer,
    intercept: undefined,
    gateway: undefined,
    requests: [],
    checks: [],
    /** The agent's own requests, as opposed to those for a title or a summary. */
    steps: () =>
      fake.requests.filter(
        (request) => request.tools?.length > 0 && !asksForSummary(textOf(request.items.at(-1)?.content)),
      ),
  });
}

function toolNames(body, items) {
  const offered = [
    ...(body.tools ?? []),
    ...items.flatMap((item) => (item.type === "additional_tools" ? item.tools : [])),
  ];
  return offered.flatMap((tool) => tool.tools ?? tool).map((tool) => tool.name);
}

function turnOf(item) {
  if (item.role === "user" || item.type === "agent_message") return { prompt: textOf(item.content) };
  if (item.role === "assistant") return { answer: textOf(item.content) };
  return { call: item.type?.endsWith("_call") };
}

function outputOf(move, id, body, items) {
  if (items.at(-1)?.type === "compaction_trigger")
    return [{ type: "compaction", id: `cmp_${id}`, encrypted_content: `sealed_${id}` }];
  const summary = body.reasoning?.summary ? [{ type: "summary_text", text: `Thought ${id}.` }] : [];
  const reasoning = { type: "reasoning", id: `rs_${id}`, summary, encrypted_content: `sealed_${id}` };
  const call = {
    id: `fc_${id}`,
    call_id: `call_${id}`,
    name: move.tool,
    namespace: move.namespace,
    status: "completed",
  };
  if (move.input) return [reasoning, { type: "custom_tool_call", ...call, input: move.input }];
  if (move.tool) return [reasoning, { type: "function_call", ...call, arguments: JSON.stringify(move.args) }];
  const content = [{ type: "output_text", text: move.text, annotations: [] }];
  return [reasoning, { type: "message", id: `msg_${id}`, role: "assistant", status: "completed", content }];
}

/** What the model reads of an item, which is the same whether the server stored it or the client sent it back. */
function rendered({ type = "message", role, content, call_id, name, output, reasoning, ...rest }) {
  const parts = Array.isArray(content) ? content.map((part) => part.text ?? part) : content;
  return {
    type,
    role,
    parts,
    call_id,
    name,
    output,
    reasoning,
    data: rest.arguments ?? rest.input ?? rest.encrypted_content ?? rest.tools,
  };
}
