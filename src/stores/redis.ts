import type { Result } from "ioredis";
import type { Lineage } from "../routing/lineage/lineage.ts";
import type { LineageEntry, Store } from "../routing/lineage/store.ts";
import { decode, decodeValue, encode } from "./format.ts";
import { connectRedis } from "./redis-connection.ts";
import { FIND, PREFIX, PUT, type RedisHistory, type RedisRecords } from "./redis-scripts.ts";

type WriteMethod = "add" | "replace" | "restore";

declare module "ioredis" {
  interface RedisCommander<Context> {
    jevFind(keys: readonly string[]): Result<string | null, Context>;
    jevPut(method: WriteMethod, entries: string, chunks: string): Result<string | null, Context>;
  }
}

export interface RedisStore extends Store {
  /** Resolves when the first attempt to connect has ended, either way. */
  readonly attempted: Promise<void>;
}

const lineageKey = (hash: string): string => `${PREFIX}lineage:${hash}`;
const valueKey = (key: string): string => `${PREFIX}note:${key}`;

/** Redis or Valkey, for replicas. Each method is one round trip, unless it meets a damaged record. */
export function openRedisStore(url: string): RedisStore {
  const { attempted, ask, close } = connectRedis(url, {
    jevFind: { lua: FIND, numberOfKeys: 0 },
    jevPut: { lua: PUT, numberOfKeys: 0 },
  });

  function put(method: WriteMethod, entries: readonly LineageEntry[]): Promise<string | null> {
    const texts: Record<string, string> = {};
    const encoded = entries.map(({ hash, policy, lineage, permanent }) => {
      const { record, chunks } = encode(lineage);
      for (const { id, text } of chunks) texts[id] = text;
      return { key: lineageKey(hash), policy, record, permanent };
    });
    return ask((redis) => redis.jevPut(method, JSON.stringify(encoded), JSON.stringify(texts)));
  }

  async function find(hashes: readonly string[]): Promise<LineageEntry[]> {
    const answer = await ask((redis) => redis.jevFind(hashes.map(lineageKey)));
    if (!answer) return [];
    const history = JSON.parse(answer) as RedisHistory;
    const { index, newest, permanent, records } = history;
    const entries = Object.keys(records)
      .sort((a, b) => Number(b === newest) - Number(a === newest))
      .flatMap((policy) => {
        const lineage = lineageIn(history, policy);
        return lineage
          ? { hash: hashes[index] ?? "", policy, lineage, permanent: permanent || undefined }
          : [];
      });
    return entries.length > 0 || index === 0 ? entries : find(hashes.slice(0, index));
  }

  return {
    attempted,
    find,
    async add(entries) {
      const [{ policy, lineage }] = entries;
      const earlier = await put("add", entries);
      const standing = earlier && lineageIn(JSON.parse(earlier), policy);
      if (earlier && !standing) await put("replace", entries);
      return standing || lineage;
    },
    replace: async (entries) => void (await put("replace", entries)),
    restore: async (entries) => void (await put("restore", entries)),
    read: async (key) => decodeValue(await ask((redis) => redis.get(valueKey(key)))),
    async write(key, value, lifeMs) {
      await ask<unknown>((redis) => {
        if (value === undefined) return redis.del(valueKey(key));
        const text = JSON.stringify(value);
        return lifeMs === undefined
          ? redis.set(valueKey(key), text)
          : redis.set(valueKey(key), text, "PX", lifeMs);
      });
    },
    close,
  };
}

/** Yields nothing for a damaged record, which counts as absent. */
function lineageIn({ records, chunks }: RedisRecords, policy: string): Lineage | undefined {
  return decode(records[policy] ?? "", (id) => chunks[id]);
}
