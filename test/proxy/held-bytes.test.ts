import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { expect, test, vi } from "vitest";
import { request, user } from "../support/items.ts";
import { served, spawned } from "../support/serve.ts";

const MB = 1 << 20;

/** Makes the upstream read each request and leave it unanswered. */
function unanswered({ server }) {
  const waiting = [];
  server.removeAllListeners("request").on("request", (incoming, response) => {
    incoming.resume().on("end", () => waiting.push(response));
  });
  return waiting;
}

test("while the proxy holds 1 GiB a request gets a 503, until a reply ends or a client leaves", async () => {
  const { open, post, upstream } = await served();
  const waiting = unanswered(upstream);
  const upload = [Buffer.alloc(60 * MB), { path: "/v1/files", headers: { connection: "keep-alive" } }];
  async function stream() {
    const reply = open(...upload);
    await vi.waitFor(() => expect(waiting.length).toBe(1), 30_000);
    const response = waiting.pop();
    response.writeHead(200).write("begun");
    return { response, reply: (await reply).on("error", () => {}) };
  }
  const streams = [];
  for (let n = 0; n < 17; n++) streams.push(await stream());
  expect(await post(...upload)).toMatchObject({ status: 503, code: "overloaded" });

  const [ending, leaving] = streams;
  ending.response.end();
  await ending.reply.toArray();
  await stream();
  leaving.reply.destroy();
  await once(leaving.response, "close");
  await stream();
  expect((await post(...upload)).status).toBe(503);
});

test("clients that declare much and send nothing lock nobody out, and those that leave free their place", async () => {
  const { url, post } = await served({ MAX_IN_FLIGHT: "21" });
  const declare = () =>
    Array.from({ length: 20 }, () => {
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

test("while its reply streams, a routed request takes little more memory than its size", async () => {
  const report =
    'data:text/javascript,process.on("SIGUSR2", () => console.error("held", (gc(), gc(), process.memoryUsage().arrayBuffers)))';
  const {
    open,
    upstream,
    process: started,
  } = await spawned({}, { nodeArgs: ["--expose-gc", "--import", report] });
  upstream.intercept = (_, response) => response.writeHead(200).write("data: {}\n\n") || true;
  // The router remembers the latest request of each conversation, and these are all one.
  const body = JSON.stringify(request([user("hello")], { instructions: "x".repeat(4 * MB) }));
  for (let n = 0; n < 8; n++) await open(body);
  started.child.kill("SIGUSR2");
  expect(Number((await started.printed(/held (\d+)/))[1])).toBeLessThan(1.5 * 8 * body.length);
});
