import { once } from "node:events";
import { connect, createServer } from "node:net";
import { Redis } from "ioredis";
import { expect, onTestFinished, test, vi } from "vitest";
import { openRedisStore } from "../../src/stores/redis.ts";
import { developer, request, toolRound, user } from "../support/items.ts";
import { expectCacheHits, expectPrefixIntact } from "../support/prefix.ts";
import { redisServer } from "../support/redis.ts";
import { closing, scratch } from "../support/scratch.ts";
import { served } from "../support/serve.ts";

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
])("two replicas on %s keep every prefix through a kill of either", async (_, shared) => {
  const variables = await shared();
  const a = await served(variables);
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

test("a step takes two round trips", async () => {
  const { url } = closing(await redisServer(scratch()));
  const proxy = await served({ JEV_STORE_URL: url, JEV_PREDICT: "false" });
  const step = conversation(proxy);
  await step();
  const redis = client(url);
  await redis.config("RESETSTAT");
  for (let n = 0; n < 10; n++) await step();
  expect((await redis.info("commandstats")).match(/^cmdstat_(?:eval\w*|get|set):calls=\d+/gm)).toEqual([
    "cmdstat_evalsha:calls=20",
  ]);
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

test("only what is to last has no expiry", async () => {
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
  await vi.waitFor(() =>
    expect(proxy.process.stderr).toMatch(/cannot be read from Redis at 127[\s\S]*read again/),
  );
  expect(proxy.process.output).not.toContain("dummy-password");
});

test("readiness waits for the first attempt to connect, and no longer", async () => {
  const redis = closing(await redisServer(scratch()));
  redis.signal("SIGSTOP");
  const proxy = await served({ JEV_STORE_URL: redis.url });
  expect(await ready(proxy)).toEqual({ status: "not_ready", reason: "starting" });
  await vi.waitFor(async () => expect(await ready(proxy)).toEqual({ status: "ready" }), PATIENT);
});
