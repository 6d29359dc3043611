import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { EFFORTS } from "../../src/routing/effort.ts";
import { decode, encode } from "../../src/stores/format.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { openRedisStore } from "../../src/stores/redis.ts";
import { openSqliteStore } from "../../src/stores/sqlite.ts";
import { redisServer } from "../support/redis.ts";
import { closing, scratch } from "../support/scratch.ts";

const STORES = {
  memory: createMemoryStore,
  redis: async () => openRedisStore(closing(await redisServer(scratch())).url),
  sqlite: () => openSqliteStore(join(scratch(), "state.db")),
};

const entry = (hash, policy, effort = "low") => ({
  hash,
  policy,
  lineage: { base: "medium", updates: [{ at: 1, effort }] },
});

describe.each(Object.entries(STORES))("%s", (_, open) => {
  test("finds the longest stored prefix", async () => {
    const store = closing(await open());
    await store.add([entry("b", "p"), entry("a", "p")]);
    expect(await store.find(["a", "b", "c"])).toEqual([entry("b", "p")]);
    expect(await store.find(["a", "x"])).toEqual([entry("a", "p")]);
    expect([await store.find(["x"]), await store.find([])]).toEqual([[], []]);
  });

  test("gives all of a history's entries, the newest first", async () => {
    const store = closing(await open());
    const policies = async () => (await store.find(["a"])).map(({ policy }) => policy);
    await store.add([entry("a", "p")]);
    await store.add([entry("a", "q")]);
    expect(await policies()).toEqual(["q", "p"]);
    await store.add([entry("b", "p"), entry("a", "p")]);
    expect(await policies()).toEqual(["p", "q"]);
  });

  test("keeps values", async () => {
    const store = closing(await open());
    await store.write("key", { a: [1] });
    expect([await store.read("key"), await store.read("other")]).toEqual([{ a: [1] }, undefined]);
    await store.write("key", undefined);
    expect(await store.read("key")).toBeUndefined();
  });

  test("lets the first writer win, until it is replaced", async () => {
    const store = closing(await open());
    const first = entry("a", "p", "high");
    expect(await store.add([first])).toBe(first.lineage);
    expect(await store.add([entry("a", "p", "max"), entry("b", "p")])).toEqual(first.lineage);
    expect(await store.find(["b"])).toEqual([]);
    await store.replace([entry("a", "p", "max")]);
    expect(await store.find(["a"])).toEqual([entry("a", "p", "max")]);
  });
});

test("a lineage decodes to what was encoded", () => {
  const updates = fc.array(fc.record({ at: fc.nat(100_000), effort: fc.constantFrom(...EFFORTS) }));
  fc.assert(
    fc.property(updates, (list) => {
      const lineage = { base: "low", updates: list.toSorted((a, b) => a.at - b.at), addedUpdate: true };
      expect(decode(encode(lineage))).toEqual(lineage);
    }),
  );
});
