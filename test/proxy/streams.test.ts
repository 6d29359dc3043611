import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { request, user } from "../support/items.ts";
import { served } from "../support/serve.ts";

const hello = request([user("hello")]);
const PATIENT = { timeout: 10_000 };

/** What arrived before the stream was cut. Fails if it ended cleanly. */
async function beforeCut(reply) {
  let text = "";
  await expect(async () => {
    for await (const chunk of reply) text += chunk;
  }).rejects.toThrow("aborted");
  return text;
}

test("an unreachable upstream is a 502, and a silent one a 504", async () => {
  const { post, upstream, decisions } = await served({ UPSTREAM_HEADER_TIMEOUT_MS: "200" });
  upstream.intercept = () => true;
  expect(await post(hello)).toMatchObject({ status: 504, code: "upstream_timeout" });
  await upstream.close();
  expect(await post(hello)).toMatchObject({ status: 502, code: "upstream_unavailable" });
  await vi.waitFor(() =>
    expect(decisions().map((line) => line.outcome)).toEqual(["upstream_timeout", "upstream_unavailable"]),
  );
});

test.each([
  ["breaks", (response) => setTimeout(() => response.destroy(), 50)],
  ["falls silent", () => {}],
])("a stream that %s is cut, with nothing appended", async (_, then) => {
  const { open, upstream, decisions } = await served({ UPSTREAM_IDLE_TIMEOUT_MS: "500" });
  upstream.intercept = (_, response) =>
    response.writeHead(200).write("data: 1\n\n", () => then(response)) || true;
  expect(await beforeCut(await open(hello))).toBe("data: 1\n\n");
  await vi.waitFor(() => expect(decisions()).toMatchObject([{ outcome: "failed" }]));
});

test("a slow client pauses the upstream, and does not count as its silence", async () => {
  const { open, upstream } = await served({ UPSTREAM_IDLE_TIMEOUT_MS: "700" });
  const chunk = Buffer.from(`: ${"x".repeat(1 << 20)}\n`);
  let written = 0;
  upstream.intercept = async (_, response) => {
    for (; written < 100; written++) if (!response.write(chunk)) await once(response, "drain");
    return response.end();
  };
  const reply = await open(hello);
  await sleep(2500);
  expect(written).toBeLessThan(50);
  expect(await reply.reduce((sum, each) => sum + each.length, 0)).toBe(100 * chunk.length);
});

test("a client that leaves ends the classifier's call, or the upstream's if that has begun", async () => {
  const { open, jev, upstream, decisions } = await served({ JEV_TIMEOUT_MS: "60000" });
  const client = new AbortController();
  jev.choose = () => new Promise(() => client.abort());
  await expect(open(hello, { signal: client.signal })).rejects.toThrow();
  await vi.waitFor(() => expect(jev.calls[0].abandoned).toBe(true), PATIENT);
  expect(upstream.requests).toEqual([]);

  jev.choose = () => "low";
  let closed;
  upstream.intercept = (_, response) => {
    closed = once(response, "close");
    return response.writeHead(200).write("data: 1\n\n") || true;
  };
  (await open(hello)).destroy();
  await closed;
  await vi.waitFor(() => expect(decisions().map((line) => line.outcome)).toEqual(["cancelled", "cancelled"]));
});

test("an error that is cut short keeps the upstream's status, and is cut too", async () => {
  const { open, upstream } = await served();
  for (const status of [400, 422, 429, 500])
    for (const start of ['{"error":{"mess', ""]) {
      upstream.intercept = (_, response) => {
        response.writeHead(status, { "content-length": 500 }).flushHeaders();
        response.write(start, () => response.socket.end());
        return true;
      };
      const reply = await open(hello);
      expect([reply.statusCode, await beforeCut(reply)]).toEqual([status, start]);
    }
});
