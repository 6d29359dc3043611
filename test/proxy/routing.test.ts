import { gzipSync, zstdCompressSync } from "node:zlib";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, jsonSchema, stepCountIs, streamText, tool } from "ai";
import OpenAI from "openai";
import { expect, test, vi } from "vitest";
import { scripted } from "../fakes/script.ts";
import { json } from "../fakes/server.ts";
import { developer, request, toolRound, user } from "../support/items.ts";
import { expectCacheHits, expectPrefixIntact } from "../support/prefix.ts";
import { served } from "../support/serve.ts";

const opening = [developer, user("go")];
const efforts = (upstream) => upstream.requests.map((each) => each.effort);

test("the openai SDK is routed through a chained tool result and a stream, and can list models", async () => {
  const { url, upstream } = await served();
  upstream.model = scripted({ look: [{ tool: "read", args: {} }] });
  const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: "dummy" });
  const common = {
    model: "gpt-6-astra",
    tools: [{ type: "function", name: "read", description: developer.content }],
  };
  const first = await client.responses.create({ ...common, input: "look" });
  const result = { type: "function_call_output", call_id: first.output[1].call_id, output: "ok" };
  const second = await client.responses
    .stream({ ...common, previous_response_id: first.id, input: [result] })
    .finalResponse();
  expect([second.output_text, efforts(upstream)]).toEqual(["Done.", ["high", "low"]]);
  expectCacheHits(upstream.requests);
  expect((await client.models.list()).data[0].id).toBe("gpt-6-astra");
});

test.each([
  ["generateText, with item references", generateText, {}],
  ["streamText, storing nothing", streamText, { store: false }],
])("the AI SDK is routed and keeps the cache in %s", async (_, run, openai) => {
  const { url, upstream } = await served();
  upstream.model = scripted({
    look: [
      { tool: "read", args: {} },
      { tool: "fail", args: {} },
    ],
  });
  const inputSchema = jsonSchema({ type: "object", properties: {} });
  const result = await run({
    model: createOpenAI({ baseURL: `${url}/v1`, apiKey: "dummy" })("gpt-6-astra"),
    system: developer.content,
    prompt: "look",
    tools: {
      read: tool({ inputSchema, execute: async () => "ok" }),
      fail: tool({ inputSchema, execute: () => Promise.reject(new Error("no such file")) }),
    },
    providerOptions: { openai },
    stopWhen: stepCountIs(5),
  });
  expect([await result.text, efforts(upstream)]).toEqual(["Done.", ["high", "low", "xhigh"]]);
  expect(upstream.requests[2].raw.includes("item_reference")).toBe(openai.store !== false);
  expectCacheHits(upstream.requests);
});

test("the prefix survives a restart, a new key, a fork, a duplicate and a retry", async () => {
  const { post, restart, upstream, jev } = await served();
  let turn = 0;
  jev.choose = () => ["low", "high", "max"][turn++ % 3];
  let input = opening;
  const step = async (rest, options) => {
    input = [...input, ...toolRound(input.length)];
    expect((await post(request(input, rest), options)).status).toBe(200);
  };

  await step();
  await restart();
  await step();
  await step({}, { headers: { authorization: "Bearer rotated" } });
  await step({ prompt_cache_key: "fork" }, { headers: { "session-id": "fork" } });

  input = [...input, ...toolRound("twice")];
  await Promise.all([post(request(input)), post(request(input))]);
  expect(upstream.requests.at(-1).raw).toEqual(upstream.requests.at(-2).raw);

  input = [...input, ...toolRound("retried")];
  upstream.intercept = (_, response) => json(response, 500, { error: {} }) ?? true;
  expect((await post(request(input))).status).toBe(500);
  upstream.intercept = undefined;
  expect((await post(request(input))).sent.raw).toEqual(upstream.requests.at(-2).raw);
  await step();

  const ours = upstream.requests.filter(({ body }) => body.input[0].role === "developer");
  expect(new Set(ours.map((each) => each.effort))).toEqual(new Set(["low", "high", "max", undefined]));
  expectPrefixIntact(ours);
});

test.each([
  ["gzip", gzipSync],
  ["zstd", zstdCompressSync],
])("a %s body is routed, and one that is unroutable passes still compressed", async (encoding, compress) => {
  const { post } = await served();
  const options = { path: "/v1/responses?api-version=1", headers: { "content-encoding": encoding } };
  const { layout, sent } = await post(compress(JSON.stringify(request(opening))), options);
  expect([layout, sent.path, sent.headers["content-encoding"]]).toEqual([
    "developer high user",
    options.path,
    undefined,
  ]);
  const other = compress(JSON.stringify(request(opening, { model: "gpt-5.5" })));
  expect((await post(other, options)).sent).toMatchObject({ raw: other, headers: options.headers });
});

test("routes that start no generation are relayed as they are", async () => {
  const { post, upstream, jev } = await served();
  upstream.intercept = (sent, response) =>
    response.writeHead(sent.method === "DELETE" ? 204 : 418).end(sent.raw);
  const body = JSON.stringify(request(opening));
  for (const path of ["/v1/responses/compact", "/v1/responses/input_tokens"]) {
    expect(await post(body, { path })).toMatchObject({ status: 418, text: body, sent: { path } });
  }
  expect((await post(undefined, { method: "GET", path: "/v1/responses/resp_1?x=1" })).sent.path).toBe(
    "/v1/responses/resp_1?x=1",
  );
  expect((await post(undefined, { method: "DELETE", path: "/v1/responses/resp_1" })).status).toBe(204);
  expect(jev.calls).toEqual([]);
});

test("end-to-end headers pass both ways, and no others", async () => {
  const { post, upstream, decisions } = await served();
  const reply = JSON.stringify({ usage: { input_tokens: 7 } });
  const back = { "x-codex-turn-state": "t", "retry-after": "3", "set-cookie": ["a=1", "b=2"] };
  upstream.intercept = (_, response) =>
    response
      .writeHead(200, { ...back, connection: "x-hop", "x-hop": "1", "content-encoding": "gzip" })
      .end(gzipSync(reply));
  const forth = {
    authorization: "Bearer mine",
    "session-id": "s",
    "chatgpt-account-id": "a",
    "x-codex-window-id": "w",
  };
  const hop = {
    connection: "x-hop",
    "x-hop": "1",
    "proxy-authorization": "p",
    "x-jev-session-id": "own",
    "x-jev-turn-id": "t1",
  };
  const { sent, headers, text } = await post(request(opening), { headers: { ...forth, ...hop } });
  expect(sent.headers).toMatchObject({ ...forth, "content-length": `${sent.raw.length}` });
  expect(Object.keys(sent.headers).join()).not.toMatch(/x-hop|proxy-|x-jev/);
  expect(headers).toMatchObject(back);
  expect([headers["x-hop"], headers["content-encoding"], text]).toEqual([undefined, undefined, reply]);
  await vi.waitFor(() =>
    expect(decisions()).toMatchObject([{ session: "own", turn_id: "t1", input_tokens: 7 }]),
  );
});
