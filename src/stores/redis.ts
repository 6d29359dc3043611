import { once } from "node:events";
import { Redis, type Result } from "ioredis";
import { LINEAGE_LIFE_MS, type LineageEntry, type Store } from "../routing/lineage/store.ts";
import { decode, decodeValue, encode } from "./format.ts";

declare module "ioredis" {
  interface RedisCommander<Context> {
    jevFind(
      keys: readonly string[],
    ): Result<[index: number, newest: string, ...fields: string[]] | null, Context>;
    jevPut(mode: "add" | "replace", entries: readonly string[]): Result<string | null, Context>;
  }
}

/** The 1 is the format's version. Raising it takes a migration. */
const PREFIX = "jev1:";
const DEADLINE_MS = 500;
const CONNECT_MS = 2000;
const LONGEST_PAUSE_MS = 1000;

// A history is one hash with a field for each policy, and the field `~` for the policy that was written last.
// A key without an expiry holds something permanent, and must never get one.
const FIND = `
  for index = #ARGV, 1, -1 do
    local key = ARGV[index]
    local newest = redis.call("HGET", key, "~")
    if newest then
      -- The read is good even where the server refuses writes.
      if redis.call("PTTL", key) > 0 then redis.pcall("PEXPIRE", key, ${LINEAGE_LIFE_MS}) end
      return { index - 1, newest, unpack(redis.call("HGETALL", key)) }
    end
  end`;

const PUT = `
  local earlier = ARGV[1] == "add" and redis.call("HGET", ARGV[2], ARGV[3])
  if earlier then return earlier end
  for index = 2, #ARGV, 4 do
    local key, policy, lineage, permanent = unpack(ARGV, index, index + 3)
    local forever = permanent == "1" or redis.call("PTTL", key) == -1
    redis.call("HSET", key, policy, lineage, "~", policy)
    if forever then redis.call("PERSIST", key) else redis.call("PEXPIRE", key, ${LINEAGE_LIFE_MS}) end
  end`;

export interface RedisStore extends Store {
  /** Resolves when the first attempt to connect has ended, either way. */
  readonly attempted: Promise<void>;
}

const lineageKey = (hash: string): string => `${PREFIX}lineage:${hash}`;
const valueKey = (key: string): string => `${PREFIX}note:${key}`;

function flatten(entries: readonly LineageEntry[]): string[] {
  return entries.flatMap(({ hash, policy, lineage, permanent }) => [
    lineageKey(hash),
    policy,
    encode(lineage),
    permanent ? "1" : "0",
  ]);
}

/**
 * Timers run before input is read, so after a busy spell of our own a plain timeout would fire with the answer
 * waiting in the socket. This one reads first.
 */
function withinDeadline<T>(answer: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => setImmediate(reject, new Error("timed out")), DEADLINE_MS);
    answer.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Redis or Valkey, for replicas. Each method is one round trip, which fails within a short deadline. */
export function openRedisStore(url: string): RedisStore {
  const redis = new Redis(url.replace(/^valkey/, "redis"), {
    connectTimeout: CONNECT_MS,
    // A peer that vanished without a word is given up on, and connected to anew.
    socketTimeout: 10 * DEADLINE_MS,
    retryStrategy: (attempt) => Math.min(100 * attempt, LONGEST_PAUSE_MS),
    // A restarted server can overstate its loading time by seconds, which the client would wait out.
    maxLoadingRetryTime: 100,
    // A write that arrived after its request had gone without it would record what was never sent.
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    scripts: { jevFind: { lua: FIND, numberOfKeys: 0 }, jevPut: { lua: PUT, numberOfKeys: 0 } },
  });
  let trouble = "not connected";
  redis.on("error", (error: NodeJS.ErrnoException) => {
    trouble = error.code ?? /^[A-Z]{4,}\b/.exec(error.message)?.[0] ?? trouble;
  });
  const attempted = once(redis, "ready", { signal: AbortSignal.timeout(CONNECT_MS) }).then(
    () => {},
    () => {},
  );

  /** The client's own errors quote the command's arguments, and hide why it is not connected. */
  async function ask<T>(command: () => Promise<T>): Promise<T> {
    await attempted;
    return withinDeadline(command()).catch((error: Error) => {
      const code =
        redis.status === "ready" ? (/^[A-Z]{3,}\b/.exec(error.message)?.[0] ?? "no answer in time") : trouble;
      throw Object.assign(new Error("Redis failed"), { code });
    });
  }

  return {
    attempted,
    async find(hashes) {
      const found = await ask(() => redis.jevFind(hashes.map(lineageKey)));
      if (!found) return [];
      const [index, newest, ...pairs] = found;
      const entries = pairs.flatMap((policy, at) =>
        at % 2 === 0 && policy !== "~"
          ? { hash: hashes[index] ?? "", policy, lineage: decode(pairs[at + 1] ?? "") }
          : [],
      );
      return entries.sort((a, b) => Number(b.policy === newest) - Number(a.policy === newest));
    },
    async add(entries) {
      const earlier = await ask(() => redis.jevPut("add", flatten(entries)));
      return earlier ? decode(earlier) : entries[0].lineage;
    },
    replace: async (entries) => void (await ask(() => redis.jevPut("replace", flatten(entries)))),
    read: async (key) => decodeValue(await ask(() => redis.get(valueKey(key)))),
    async write(key, value) {
      await ask<unknown>(() =>
        value === undefined ? redis.del(valueKey(key)) : redis.set(valueKey(key), JSON.stringify(value)),
      );
    },
    close: () => redis.disconnect(),
  };
}
