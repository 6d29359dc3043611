import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { constants, createSecureServer } from "node:http2";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createConnectionPool } from "../../src/hosts/proxy/connection-pool.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { listen } from "../fakes/server.ts";
import { trap } from "../fakes/trap.ts";
import { moveClock } from "../support/clock.ts";
import { request, user } from "../support/items.ts";
import { closing, scratch } from "../support/scratch.ts";
import { served } from "../support/serve.ts";

/** Gives a function that does as a NAT does: every connection that is open then is reset at its next use. */
function forgetting({ server }) {
  const sockets = [];
  const forgotten = new Set();
  server.on("connection", (socket) => sockets.push(socket));
  const [handle] = server.listeners("request");
  server.removeAllListeners("request").on("request", (incoming, response) => {
    if (forgotten.has(incoming.socket)) incoming.socket.resetAndDestroy();
    else handle(incoming, response);
  });
  return () => {
    for (const socket of sockets) forgotten.add(socket);
  };
}

/** A pool, and a server that gives each request to `answer` with its number. */
async function pooled(answer) {
  const bodies = [];
  const fake = closing(await listen(({ raw }, response) => answer(response, bodies.push(raw))));
  const pool = createConnectionPool(fake.url);
  onTestFinished(() => pool.destroy());
  async function send(body = [Buffer.from("hello")]) {
    const text = await (
      await pool.request({ origin: fake.url, path: "/", method: "POST", body })
    ).body.text();
    // The connection is free for another request a moment later.
    await new Promise((resolve) => setTimeout(resolve, 10));
    return text;
  }
  return { fake, bodies, send };
}

test("connections that a NAT has forgotten cost neither the client nor the classifier a failure", async () => {
  const { post, upstream, jev, decisions } = await served({ JEV_RETRIES: "0" });
  const forgetters = [forgetting(upstream), forgetting(jev)];
  expect((await post(request([user("one")]))).status).toBe(200);
  await vi.waitFor(() => expect(decisions()).toHaveLength(1));
  for (const forget of forgetters) forget();
  expect((await post(request([user("two")]))).status).toBe(200);
  await vi.waitFor(() => expect(decisions().map(({ source }) => source)).toEqual(["jev", "jev"]));
  expect(upstream.requests).toHaveLength(2);
});

test("after a stale connection, a request goes whole on a new one, and replies under way go on", async () => {
  const slow = [];
  const { fake, bodies, send } = await pooled((response, n) =>
    n === 1 ? slow.push(response) : response.end("ok"),
  );
  const forget = forgetting(fake);
  const underWay = send();
  await vi.waitFor(() => expect(slow).toHaveLength(1));
  await Promise.all([send(), send(), send()]);
  forget();
  const pieces = ["a", "b"].map((fill) => Buffer.alloc(1 << 20, fill));
  expect([await send(pieces), bodies.at(-1).equals(Buffer.concat(pieces))]).toEqual(["ok", true]);
  slow[0].end("late");
  expect(await underWay).toBe("late");
});

const reset = (response) => response.socket.resetAndDestroy();

test.each([
  ["is reset twice is sent twice and no more", reset, 2],
  ["is closed twice is sent twice and no more", (response) => response.socket.end(), 2],
  ["has had a byte of reply is not sent again", (response) => response.socket.end("H"), 1],
])("a request on a reused connection that %s", async (_, fail, times) => {
  const { bodies, send } = await pooled((response, n) => (n === 1 ? response.end() : fail(response)));
  await send();
  await expect(send()).rejects.toThrow();
  expect(bodies).toHaveLength(1 + times);
});

test("a request whose new connection is reset is not sent again", async () => {
  const { bodies, send } = await pooled(reset);
  await expect(send()).rejects.toThrow();
  expect(bodies).toHaveLength(1);
});

const PATHS = { routed: "/v1/responses", relayed: "/v1/embeddings" };

test.each(Object.entries(PATHS))(
  "a %s request whose reused connection is cut while the model works is not sent again",
  async (_, path) => {
    const { post, upstream, decisions } = await served();
    await post(request([user("one")]));
    await vi.waitFor(() => expect(decisions()).toHaveLength(1));
    const sends = [];
    upstream.server.removeAllListeners("request").on("request", async (_, response) => {
      sends.push(response.socket.bytesWritten > 0 ? "reused" : "new");
      moveClock(1500);
      reset(response);
    });
    const { status } = await post(request([user("two")]), { path });
    expect([status, sends]).toEqual([502, ["reused"]]);
  },
);

/** A proxy before an HTTP/2 upstream, which leaves its second stream to `refuse` and answers the others. */
async function beforeHttp2(refuse) {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(scratch(), name));
  const args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test";
  execFileSync(
    "openssl",
    [...args.split(" "), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert],
    { stdio: "ignore" },
  );
  const bodies = [];
  let streams = 0;
  const server = createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) });
  server.on("stream", async (stream) => {
    stream.on("error", () => {});
    if (++streams === 2) return refuse(stream);
    bodies.push(await buffer(stream.iterator({ destroyOnReturn: false })));
    stream.respond({ ":status": 200 });
    stream.end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const UPSTREAM_BASE_URL = `https://127.0.0.1:${server.address().port}/v1`;
  const { post } = await served({ UPSTREAM_BASE_URL, NODE_EXTRA_CA_CERTS: cert });
  await post("{}", { path: PATHS.relayed });
  return { post, bodies };
}

describe.each(Object.entries(PATHS))("over HTTP/2, a large %s request", (_, path) => {
  const text = "word ".repeat(400_000);

  test.each([
    ["REFUSED_STREAM", (stream) => stream.close(constants.NGHTTP2_REFUSED_STREAM)],
    ["a GOAWAY that leaves it out", (stream) => stream.session.goaway(0, stream.id - 2)],
  ])("is sent again after %s", async (_, refuse) => {
    const { post, bodies } = await beforeHttp2(refuse);
    expect((await post(request([user(text)]), { path })).status).toBe(200);
    expect(bodies.filter((body) => body.includes(text))).toHaveLength(1);
  });

  test("is not sent again after a GOAWAY that counts it as begun", async () => {
    const { post, bodies } = await beforeHttp2(({ session, id }) => {
      session.goaway(constants.NGHTTP2_INTERNAL_ERROR, id);
      session.destroy();
    });
    expect([(await post(request([user(text)]), { path })).status, bodies.length]).toEqual([502, 1]);
  });
});

const REMOTE = {
  UPSTREAM_BASE_URL: "https://upstream.invalid/v1",
  UPSTREAM_AUTH: "forward",
  JEV_CLASSIFIER: "rules",
};

test("ALL_PROXY may be socks5h, and the name is left for that proxy to look up", async () => {
  const upstream = closing(await fakeOpenAI());
  const outside = closing(await trap(scratch(), { "upstream.invalid": upstream }));
  // Speaks just enough SOCKS to pass a connection by name on to the trap.
  const socks = createServer(async (client) => {
    const next = (socket) => new Promise((resolve) => socket.once("data", resolve));
    await next(client.on("error", () => {}));
    client.write(Buffer.from([5, 0]));
    const name = (await next(client)).subarray(5, -2);
    const tunnel = connect(new URL(outside.url).port, "127.0.0.1").on("error", () => {});
    tunnel.write(`CONNECT ${name}:443 HTTP/1.1\r\n\r\n`);
    await next(tunnel);
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    client.pipe(tunnel).pipe(client);
  });
  await once(socks.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void socks.close());

  const { NODE_EXTRA_CA_CERTS } = outside.env;
  const ALL_PROXY = `socks5h://127.0.0.1:${socks.address().port}`;
  const { post } = await served({ ...REMOTE, NODE_EXTRA_CA_CERTS, ALL_PROXY }, upstream);
  expect((await post(request([user("hello")]))).status).toBe(200);
  expect(outside.asked).toEqual(["upstream.invalid:443"]);
});

test.each([
  ["ALL_PROXY", "socks4://me:hunter2@127.0.0.1:1"],
  ["https_proxy", "http://me:hunter2#@127.0.0.1:1"],
  ["HTTPS_PROXY", "http://me:hunter2%@127.0.0.1:1"],
])("a %s that cannot be used is named, and its value is not shown", async (name, value) => {
  const { message } = await served({ ...REMOTE, [name]: value }).catch((error) => error);
  expect(message).toMatch(new RegExp(`^${name} must be an http://`));
  expect(message).not.toContain("hunter2");
});
