import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { createReplyReader } from "../../src/wires/reply-reader.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { anyUpdate } from "../fakes/gateway.ts";
import { sse } from "../fakes/server.ts";
import { claude } from "../support/claude.ts";
import { request, user } from "../support/items.ts";
import { rig } from "../support/rig.ts";

const opening = [user("go")];
const usage = { input_tokens: 9, input_tokens_details: { cached_tokens: 4 }, output_tokens: 2 };
const delta = sse({ type: "response.output_text.delta", delta: 'é😀 "type":"response.failed"' });
const completed = sse({ type: "response.completed", response: { output: null, usage } });
const counted = { input_tokens: 9, cached_input_tokens: 4, cache_write_tokens: null, output_tokens: 2 };

test("a fault of the router's own lets the request go as it is, and so does any without opting in", async () => {
  const { send, notices, endpointAt } = await rig();
  expect((await send("[]", { intent: { kind: "not_routed" } })).sent.raw.toString()).toBe("[]");
  const body = JSON.stringify(request(opening));
  endpointAt("/responses").wire.read = () => undefined.items;
  const { status, sent, line } = await send(body);
  expect([status, sent.raw.toString(), line.reason, notices.length]).toEqual([200, body, "router_error", 1]);
});

describe("a reply", () => {
  test.each([
    ["after the terminal event has succeeded", delta + completed, { outcome: "completed", ...counted }],
    ["before it has cancelled", delta, { outcome: "cancelled", input_tokens: null }],
  ])("flows unbuffered, and a client that leaves %s", async (_, text, expected) => {
    const { open, upstream, lines } = await rig();
    upstream.intercept = (_, response) => response.writeHead(200).write(text) || true;
    const client = new AbortController();
    const response = await open(request(opening), { signal: client.signal });
    expect(Buffer.from((await response.body.getReader().read()).value).toString()).toBe(text);
    client.abort();
    expect(lines).toMatchObject([expected]);
  });

  test.each([
    [200, "成功"],
    [999, "Request denied"],
  ])("keeps the status %i %s, which no Response can be made with", async (status, statusText) => {
    const { open, upstream } = await rig();
    upstream.intercept = (_, { socket }) =>
      socket.end(`HTTP/1.1 ${status} ${statusText}\r\ncontent-length: 2\r\n\r\n{}`);
    const response = await open(request(opening));
    expect(response).toMatchObject({ status, statusText, ok: status === 200, type: "basic" });
    expect(await response.text()).toBe("{}");
  });

  test("that the client does not get lets go of its connection", async () => {
    const { user, upstream } = await claude();
    let failure;
    upstream.gateway = (request, response) => {
      if (!anyUpdate(request)) return false;
      failure = response.writeHead(200);
      return failure.write(sse({ type: "error", error: { message: "No." } })) || true;
    };
    expect((await user.say("max")).line.outcome).toBe("completed");
    await vi.waitFor(() => expect(failure.closed).toBe(true));
  });

  test("that stops short has failed", async () => {
    const { send, upstream } = await rig();
    upstream.intercept = (_, response) => response.end(delta);
    expect(await send(request(opening))).toMatchObject({ text: delta, line: { outcome: "failed" } });
  });

  test("yields its usage in any format and any chunks", async () => {
    const texts = fc.constantFrom(
      delta + completed,
      (delta + completed).trimEnd(),
      (delta + completed).replaceAll("\n", "\r\n"),
      `: ping\n\n${(delta + completed).replace(/^event.*\n/gm, "")}data: [DONE]\n\n`,
      `\n${JSON.stringify({ status: "completed", output: ["é😀"], usage }, null, 2)}`,
    );
    await fc.assert(
      fc.property(texts, fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 }), (text, sizes) => {
        const reader = createReplyReader(createResponsesWire());
        const bytes = Buffer.from(text);
        for (let at = 0, end = 0; at < bytes.length; at = end) {
          end = at + sizes[at % sizes.length];
          reader.feed(bytes.subarray(at, end));
        }
        expect(reader.end()).toMatchObject({ outcome: "completed", usage: counted });
      }),
    );
  });

  test("yields what JSON.parse finds in it, whatever surrounds that and however it is chunked", async () => {
    const chunks = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });
    await fc.assert(
      fc.property(
        fc.jsonValue({ stringUnit: "binary" }),
        fc.nat(),
        chunks,
        fc.boolean(),
        (noise, tokens, sizes, streamed) => {
          const response = { output: noise, usage: { input_tokens: tokens }, metadata: { usage: noise } };
          const events = [
            { type: "response.output_text.delta", delta: JSON.stringify(noise) + completed },
            { type: "response.completed", response },
          ];
          const bytes = Buffer.from(streamed ? events.map(sse).join("") : JSON.stringify(response));
          const reader = createReplyReader(createResponsesWire());
          for (let at = 0, n = 0; at < bytes.length; at += sizes[n++ % sizes.length])
            reader.feed(bytes.subarray(at, at + sizes[n % sizes.length]));
          expect(reader.end()).toMatchObject({ outcome: "completed", usage: { input_tokens: tokens } });
        },
      ),
    );
  });

  test("yields its usage after an event too large to hold", () => {
    const reader = createReplyReader(createResponsesWire());
    reader.feed(Buffer.from("data: "));
    for (let n = 0; n < 40; n++) reader.feed(Buffer.alloc(1 << 20, "x"));
    reader.feed(Buffer.from(`\n\n${completed}`));
    expect(reader.end().usage).toMatchObject(counted);
  });
});
