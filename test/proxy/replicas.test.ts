import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { createServer as createTlsServer } from "node:tls";
import { Redis } from "ioredis";
import { expect, onTestFinished, test, vi } from "vitest";
import { openRedisStore } from "../../src/stores/redis.ts";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { BASE } from "../support/claude.ts";
import { developer, request, toolRound, user } from "../support/items.ts";
import { expectCacheHits, expectPrefixIntact } from "../support/prefix.ts";
import { dumpRedis, redisServer } from "../support/redis.ts";
import { closing, scratch } from "../support/scratch.ts";
import { served, spawned } from "../support/serve.ts";

const PATIENT = { timeout: 20_000 };
const ready = async ({ post }) => JSON.parse((await post(undefined, { method: "GET", path: "/ready" })).text);

/** One conversation whose effort changes at every step. */
function conversation(...proxies) {
  let input = [developer, user("go")];
  let steps = 0;
  for (const { jev } of proxies) jev.choose = () => (steps % 2 ? "low" : "high");
  return (proxy = proxies[steps % proxies.length]) => {
    input = [...input, ...toolRound(steps++)];
    return proxy.post(request(input));
  };
}

function client(url) {
  const redis = new Redis(url);
  onTestFinished(() => redis.disconnect());
  return redis;
}

test.each([
  ["Redis", async () => ({ JEV_STORE_URL: closing(await redisServer(scratch())).url })],
  ["a shared SQLite file", async () => ({ JEV_STATE_DIR: scratch() })],
])("two replicas on %s keep every prefix when one is killed and the other restarts", async (_, shared) => {
  const variables = await shared();
  const a = await spawned(variables);
  const b = await served(variables, a.upstream);
  const step = conversation(a, b);
  for (const victim of [a, b, undefined]) {
    for (let n = 0; n < 5; n++) await step();
    await victim?.restart();
  }
  expect(a.upstream.requests.map(({ effort }) => effort).join()).toMatch(/^(?:low,high,){7}low$/);
  expectPrefixIntact(a.upstream.requests);
  expectCacheHits(a.upstream.requests);
});

test("a busy spell of the proxy's own is not taken for a slow Redis", async () => {
  const store = closing(openRedisStore(closing(await redisServer(scratch())).url));
  await store.write("key", 1);
  await new Promise(setImmediate);
  const reading = store.read("key");
  await new Promise(process.nextTick);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
  expect(await reading).toBe(1);
});

test("a Redis that loads its data sooner than it said is used at once", async () => {
  const url = new URL(closing(await redisServer(scratch())).url);
  const { port } = url;
  let loading = true;
  const relay = createServer((near) => {
    const far = near.pipe(connect(port, "127.0.0.1"));
    far.on("data", (reply) => {
      const at = reply.indexOf("\nloading:0");
      if (loading && at !== -1) {
        reply.write("\nloading:1\r\nloading_eta_seconds:60\r\n", at);
        loading = false;
      }
      near.write(reply);
    });
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void relay.close());
  await once(relay, "listening");
  url.port = relay.address().port;
  const store = closing(openRedisStore(url.href));
  await store.write("key", 1);
  expect([loading, await store.read("key")]).toEqual([false, 1]);
});

test("in Redis, a permanent record has no expiry, and any other lasts 180 days", async () => {
  const { url } = closing(await redisServer(scratch()));
  const store = closing(openRedisStore(url));
  const entry = (hash, policy, permanent) => ({
    hash,
    policy,
    permanent,
    lineage: { base: "", updates: [] },
  });
  await store.add([entry("kept", "p", true), entry("passing", "p")]);
  await store.add([entry("kept", "q")]);
  await store.find(["kept"]);
  const redis = client(url);
  expect([
    await redis.ttl("jev1:lineage:kept"),
    Math.round((await redis.ttl("jev1:lineage:passing")) / 86_400),
  ]).toEqual([-1, 180]);
});

test.each([
  ["gone", (redis) => redis.close(), (redis) => redis.start()],
  ["frozen", (redis) => redis.signal("SIGSTOP"), (redis) => redis.signal("SIGCONT")],
])("while Redis is %s requests go on, and afterwards routing does", async (_, fail, recover) => {
  const redis = closing(await redisServer(scratch()));
  const proxy = await served({ JEV_STORE_URL: redis.url });
  const step = conversation(proxy);
  await step();
  await fail(redis);
  for (let n = 0; n < 2; n++) expect((await step()).status).toBe(200);
  await vi.waitFor(() =>
    expect(proxy.decisions()[2]).toMatchObject({ source: "held", reason: "store_unavailable" }),
  );
  await recover(redis);
  await vi.waitFor(async () => expect((await step()).sent.effort).toBe("high"), PATIENT);
  expectPrefixIntact(proxy.upstream.requests);
  await vi.waitFor(() => expect(proxy.told()).toMatch(/cannot be read from Redis at 127[\s\S]*read again/));
  expect(proxy.told()).not.toContain("dummy-password");
});

test("readiness waits for the first attempt to connect to Redis, and no longer", async () => {
  const redis = closing(await redisServer(scratch()));
  redis.signal("SIGSTOP");
  const proxy = await served({ JEV_STORE_URL: redis.url });
  expect(await ready(proxy)).toEqual({ status: "not_ready", reason: "starting" });
  await vi.waitFor(async () => expect(await ready(proxy)).toEqual({ status: "ready" }), PATIENT);
});

/** Joins each connection to the Redis that `target` names at that moment, as a service's address does. */
async function relayTo(target, server = createServer(), event = "connection") {
  server.on(event, (near) => {
    const far = connect(target().port, "127.0.0.1");
    near
      .on("error", () => far.destroy())
      .pipe(far)
      .on("error", () => near.destroy())
      .pipe(near);
  });
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

test("after a failover that leaves the old primary up as a replica, no step loses the cache", async () => {
  const [old, promoted] = [closing(await redisServer(scratch())), closing(await redisServer(scratch()))];
  let primary = old;
  const JEV_STORE_URL = `redis://:${old.password}@127.0.0.1:${await relayTo(() => primary)}`;
  const a = await served({ JEV_STORE_URL });
  const b = await served({ JEV_STORE_URL }, a.upstream);
  const step = conversation(a, b);
  async function follow(replica, leader) {
    await leader.call("CONFIG", "SET", "repl-diskless-sync-delay", "0");
    await replica.call("CONFIG", "SET", "masterauth", leader.password);
    await replica.call("REPLICAOF", "127.0.0.1", leader.port);
    await vi.waitFor(
      async () => expect(await replica.call("INFO")).toContain("master_link_status:up"),
      PATIENT,
    );
  }
  await follow(promoted, old);
  for (let n = 0; n < 4; n++) await step();
  await vi.waitFor(async () => expect(await promoted.call("DBSIZE")).toBe(await old.call("DBSIZE")), PATIENT);

  await promoted.call("REPLICAOF", "NO", "ONE");
  await follow(old, promoted);
  primary = promoted;
  for (let n = 0; n < 6; n++) await step();
  expect(a.upstream.requests.map(({ effort }) => effort).join()).toBe("low,high,".repeat(5).slice(0, -1));
  expectCacheHits(a.upstream.requests);
  expect([a.told(), b.told()]).toEqual(["", ""]);
});

test("a Redis address that stays on a replica is reconnected once a second at most, and is still read", async () => {
  const redis = closing(await redisServer(scratch()));
  const absent = closing(await redisServer(scratch()));
  const store = closing(openRedisStore(redis.url));
  await store.write("key", 1);
  await absent.close();
  await redis.call("REPLICAOF", "127.0.0.1", absent.port);
  await redis.call("CONFIG", "RESETSTAT");
  const began = performance.now();
  for (let n = 0; n < 20; n++)
    await expect(store.write("key", 2)).rejects.toMatchObject({ code: "READONLY" });
  const seconds = Math.ceil((performance.now() - began) / 1000);
  const connections = Number(/total_connections_received:(\d+)/.exec(await redis.call("INFO"))[1]);
  expect(connections - 1).toBeLessThanOrEqual(seconds);
  expect(await store.read("key")).toBe(1);
});

test("when Redis stalls as a replica meets a Claude conversation, no thinking is dropped", async () => {
  const redis = closing(await redisServer(scratch()));
  const upstream = closing(await fakeAnthropic());
  const a = await served({ JEV_STORE_URL: redis.url }, upstream);
  const b = await served({ JEV_STORE_URL: redis.url }, upstream);
  await vi.waitFor(async () => expect(await ready(b)).toEqual({ status: "ready" }), PATIENT);
  const headers = {
    "x-api-key": "dummy",
    "anthropic-version": "2023-06-01",
    "anthropic-beta": "thinking-binding-controls-2026-08-01",
  };
  // With this the upstream drops thinking in silence, where it would otherwise refuse.
  const binding = { block_binding: { prefix_mismatch_behavior: "drop_block" } };
  const messages = [];
  async function say(proxy, effort) {
    proxy.jev.choose = () => effort;
    messages.push({ role: "user", content: `Turn ${messages.length}` });
    const body = { ...BASE, thinking: { type: "adaptive", ...binding }, messages };
    const { text } = await proxy.post(body, { path: "/v1/messages", headers });
    messages.push({ role: "assistant", content: JSON.parse(text).content });
  }

  await say(a, "low");
  await say(a, "high");
  await redis.call("CONFIG", "RESETSTAT");
  await redis.call("CLIENT", "PAUSE", "2000");
  await say(b, "low");
  await say(a, "high");
  expect(upstream.requests.map(({ effort, dropped, error }) => [effort, dropped, error])).toEqual(
    ["low", "high", "low", "high"].map((effort) => [effort, [], undefined]),
  );
  expect(b.told()).toMatch(/no answer in time[\s\S]*read again/);
});

test("TLS to Redis sends the server's name, and checks the certificate against it", async () => {
  const redis = closing(await redisServer(scratch()));
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(scratch(), name));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test";
  execFileSync(
    "openssl",
    [...request.split(" "), "-addext", "subjectAltName=DNS:localhost", "-keyout", key, "-out", cert],
    { stdio: "ignore" },
  );
  // Hosted services end TLS in front of Redis in the same way.
  const front = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) });
  const names = [];
  front.on("secureConnection", ({ servername }) => names.push(servername));
  const port = await relayTo(() => redis, front, "secureConnection");

  async function stepThrough(scheme, host) {
    const proxy = await served({
      JEV_STORE_URL: `${scheme}://:${redis.password}@${host}:${port}`,
      NODE_EXTRA_CA_CERTS: cert,
    });
    await redis.call("FLUSHALL");
    await conversation(proxy)();
    await proxy.close();
    return { stored: (await dumpRedis(redis)).length > 0, told: proxy.told() };
  }
  for (const scheme of ["rediss", "VALKEYS"])
    expect((await stepThrough(scheme, "localhost")).stored).toBe(true);
  expect(names).toEqual(["localhost", "localhost"]);
  expect(await stepThrough("rediss", "127.0.0.1")).toEqual({
    stored: false,
    told: expect.stringContaining("ERR_TLS_CERT_ALTNAME_INVALID"),
  });
});

test("when the state folder or a file in it is deleted under two processes, both move to the new file", async () => {
  const folder = join(scratch(), "state");
  const path = join(folder, "state.db");
  // With no writes in the background, which could meet a deletion halfway and rightly raise a notice.
  const variables = { JEV_STATE_DIR: folder, JEV_DECISIONS_LOG_PATH: "false", JEV_PREDICT: "false" };
  const a = await spawned(variables);
  const b = await served(variables, a.upstream);
  const step = conversation(a, b);
  for (const proxy of [a, b, a]) await step(proxy);

  for (const deleted of [
    [folder],
    [path],
    [`${path}-wal`, `${path}-shm`],
    [`${path}-wal`],
    [`${path}-shm`],
  ]) {
    for (const each of deleted) rmSync(each, { recursive: true });
    // The one that took the last step remembers it. The other finds a new file already there.
    for (const proxy of [a, b, a, b, a]) await step(proxy);
    const db = new DatabaseSync(path);
    expect(db.prepare("PRAGMA integrity_check").get().integrity_check, `${deleted}`).toBe("ok");
    db.close();
  }
  await a.restart({ spawn: {} });
  await step(a);
  expect(a.upstream.requests.map(({ effort }) => effort).join()).toMatch(/^(?:low,high,){14}low$/);
  expectCacheHits(a.upstream.requests);
  expect(b.told()).toBe("");
});
