import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createRequestMemory } from "../../src/hosts/proxy/request-memory.ts";
import { request, user } from "../support/items.ts";
import { served } from "../support/serve.ts";

const MB = 1 << 20;

describe("the limits", () => {
  function limited(maxRequestBytes = 64 * MB) {
    vi.useFakeTimers();
    onTestFinished(() => vi.useRealTimers());
    const admit = createRequestMemory(maxRequestBytes);
    const admitted = [];
    async function arrive(...sizes) {
      for (const size of sizes) void admit(size).then((allowance) => admitted.push(allowance));
      await vi.advanceTimersByTimeAsync(0);
      return admitted.length;
    }
    return { admit, admitted, arrive };
  }

  test("a burst waits for room, but never stands still, and small requests pass it", async () => {
    const { admitted, arrive } = limited();
    expect(await arrive(...Array(20).fill(4 * MB))).toBe(8);
    for (const allowance of admitted) allowance.take(4 * MB);
    admitted[0].release();
    expect([await arrive(), await arrive(1000)]).toEqual([9, 10]);
    await vi.advanceTimersByTimeAsync(1000);
    expect(admitted).toHaveLength(21);
  });

  test("a size that is declared and never sent soon stops counting", async () => {
    const { arrive } = limited();
    await arrive(64 * MB);
    await vi.advanceTimersByTimeAsync(2500);
    expect(await arrive(MB, MB, MB)).toBe(4);
  });

  test("one request fits whatever MAX_REQUEST_BYTES is, even held both compressed and decoded", async () => {
    const allowance = await limited(500 * MB).admit(500 * MB);
    allowance.take(1000 * MB);
    expect(() => allowance.take(1)).toThrow("1000 MiB");
  });
});

test("past the limit a request gets a 503, which lasts only until the upstream answers", async () => {
  const { open, post, upstream } = await served();
  const waiting = [];
  upstream.server.removeAllListeners("request").on("request", async (incoming, response) => {
    await once(incoming.resume(), "end");
    waiting.push(response);
  });
  const upload = [Buffer.alloc(60 * MB), { path: "/v1/files", headers: { connection: "keep-alive" } }];
  const replies = [1, 2, 3, 4].map(() => open(...upload));
  await vi.waitFor(() => expect(waiting).toHaveLength(4), 30_000);
  expect(await post(...upload)).toMatchObject({ status: 503, code: "overloaded" });

  for (const response of waiting) response.writeHead(200).write("begun");
  await Promise.all(replies);
  const next = post(...upload);
  await vi.waitFor(() => expect(waiting).toHaveLength(5), 30_000);
  for (const response of waiting) response.end();
  expect((await next).status).toBe(200);
});

test("clients that declare much and send nothing lock nobody out, and those that leave free their place", async () => {
  const { url, post } = await served({ MAX_IN_FLIGHT: "9" });
  const declare = () =>
    Array.from({ length: 8 }, () => {
      const headers = { "content-length": 64 * MB, expect: "100-continue" };
      return httpRequest(`${url}/v1/responses`, { method: "POST", headers, agent: false }).on(
        "error",
        () => {},
      );
    });
  const large = request([user("word ".repeat(100_000))]);
  const silent = declare();
  await Promise.all(silent.map((each) => once(each, "continue")));
  expect((await post(large)).status).toBe(200);
  for (const each of silent) each.destroy();
  await vi.waitFor(async () => {
    const replies = await Promise.all([post(large), post(large), post(large)]);
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200]);
  }, 10_000);
});

test.each([
  ["routed", "/v1/responses"],
  ["relayed", "/v1/files"],
])("a %s request is let go while its reply streams", async (_, path) => {
  const proxy = await served();
  const { open, upstream } = proxy;
  const report =
    'data:text/javascript,process.on("SIGUSR2", () => console.error("held", (gc(), gc(), process.memoryUsage().arrayBuffers)))';
  await proxy.restart({ nodeArgs: ["--expose-gc", "--import", report] });
  const started = proxy.process;
  upstream.intercept = (_, response) => response.writeHead(200).write("data: {}\n\n") || true;
  // The router remembers the latest request of each conversation, and these are all one.
  const body = JSON.stringify(request([user("hello")], { instructions: "x".repeat(4 * MB) }));
  for (let n = 0; n < 8; n++) await open(body, { path });
  started.child.kill("SIGUSR2");
  expect(Number((await started.printed(/held (\d+)/))[1])).toBeLessThan(16 * MB);
});
