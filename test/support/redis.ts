import { Redis } from "ioredis";
import { listen } from "../fakes/server.ts";
import { start } from "./process.ts";
import { tool } from "./tools.ts";

/** A real redis-server on loopback, which keeps its data in `folder` across a stop and a start. */
export async function redisServer(folder) {
  const probe = await listen(() => {});
  const { port } = new URL(probe.url);
  await probe.close();
  const password = "redis-dummy-password";
  const args = [
    "--port",
    port,
    "--bind",
    "127.0.0.1",
    "--dir",
    folder,
    "--appendonly",
    "yes",
    "--save",
    "",
    "--requirepass",
    password,
  ];
  let running;
  const server = {
    url: `redis://:${password}@127.0.0.1:${port}`,
    async start() {
      running = start(tool("redis-server"), args, { env: {} });
      await running.printed(/Ready to accept connections/);
    },
    port: Number(port),
    password,
    /** Runs one command, on a connection of its own. */
    call: (...command) => withClient(server.url, (redis) => redis.call(...command)),
    signal: (name) => running.child.kill(name),
    close: () => running.stop(),
  };
  await server.start();
  return server;
}

async function withClient(url, work) {
  const redis = new Redis(url);
  try {
    return await work(redis);
  } finally {
    redis.disconnect();
  }
}

/** Every key as `{ key, value, ttl }`. A hash's value is an object, and `ttl` is in seconds, or -1 for none. */
export function dumpRedis({ url }) {
  return withClient(url, async (redis) => {
    const dump = async (key) => ({
      key,
      value: await ((await redis.type(key)) === "hash" ? redis.hgetall(key) : redis.get(key)),
      ttl: await redis.ttl(key),
    });
    return Promise.all((await redis.keys("*")).sort().map(dump));
  });
}

export function loadRedis({ url }, dump) {
  return withClient(url, (redis) => {
    const commands = dump.flatMap(({ key, value, ttl }) => [
      typeof value === "string" ? redis.set(key, value) : redis.hset(key, value),
      ttl > 0 && redis.expire(key, ttl),
    ]);
    return Promise.all(commands);
  });
}
