import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { EFFORTS } from "../../src/routing/effort.ts";
import { decode, encode } from "../../src/stores/format.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { openRedisStore } from "../../src/stores/redis.ts";
import { openSqliteStore } from "../../src/stores/sqlite.ts";
import { redisServer } from "../support/redis.ts";
import { closing, scratch } from "../support/scratch.ts";
import { longEntry, updatesOf } from "./long-entries.ts";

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

  test("lets a value expire, unless it is written again without a lifetime", async () => {
    const store = closing(await open());
    await store.write("again", 1, 20);
    await store.write("again", 2);
    await store.write("long", 3, 60_000);
    await store.write("short", 4, 20);
    await vi.waitFor(async () => expect(await store.read("short")).toBeUndefined());
    expect([await store.read("again"), await store.read("long")]).toEqual([2, 3]);
  });

  test("restores only into free places", async () => {
    const store = closing(await open());
    await store.add([entry("a", "p", "high")]);
    await store.restore([entry("a", "p"), entry("b", "p")]);
    expect([await store.find(["a"]), await store.find(["b"])]).toEqual([
      [entry("a", "p", "high")],
      [entry("b", "p")],
    ]);
  });

  test("keeps an entry permanent when it is overwritten", async () => {
    const store = closing(await open());
    await store.add([longEntry("a", 1, { permanent: true })]);
    await store.replace([longEntry("a", 200)]);
    expect(await store.find(["a"])).toEqual([longEntry("a", 200, { permanent: true })]);
  });

  test("finds for every history what was last written for it, through forks, undos and overwrites", async () => {
    const store = closing(await open());
    const move = fc.record({
      from: fc.nat(),
      undo: fc.nat(100),
      added: fc.array(fc.constantFrom(...EFFORTS), { maxLength: 150, size: "max" }),
      to: fc.nat(7),
      method: fc.constantFrom("add", "replace"),
    });
    let run = 0;
    const property = fc.asyncProperty(fc.array(move, { maxLength: 12 }), async (moves) => {
      run++;
      const expected = new Map();
      for (const { from, undo, added, to, method } of moves) {
        const [parent] = await store.find([`${run}-${from % 8}`]);
        const kept = parent?.lineage.updates.slice(0, -undo || undefined) ?? [];
        const updates = [...kept, ...added.map((effort, n) => ({ at: kept.length + n, effort }))];
        const written = { hash: `${run}-${to}`, policy: "p", lineage: { base: "", updates } };
        if (method === "replace" || !expected.has(written.hash))
          expected.set(written.hash, structuredClone(written));
        const result = await store[method]([written]);
        if (method === "add") expect(result).toEqual(expected.get(written.hash).lineage);
      }
      for (const [hash, written] of expected) expect(await store.find([hash])).toEqual([written]);
    });
    await fc.assert(property, { numRuns: 40 });
  });
});

function roundTrip(lineage) {
  const { record, chunks } = encode(lineage);
  return decode(record, (id) => chunks.find((chunk) => chunk.id === id)?.text);
}

test("a lineage decodes to what was encoded, with any fields that it may gain", async () => {
  const update = fc.record({ at: fc.nat(100_000), effort: fc.constantFrom(...EFFORTS) });
  await fc.assert(
    fc.property(fc.array(update, { maxLength: 300, size: "max" }), fc.string(), (updates, text) => {
      const lineage = { base: "low", updates, addedUpdate: true, later: { text, list: [1, null] } };
      expect(roundTrip(lineage)).toEqual(lineage);
    }),
  );
});

test("a record that has lost a chunk, or a character of one, is never read as a shorter list", () => {
  const { record, chunks } = encode({ base: "", updates: updatesOf(200) });
  expect(chunks).toHaveLength(3);
  for (const spoilt of chunks) {
    for (const text of [undefined, spoilt.text.replace("21", "22")]) {
      const read = (id) => (id === spoilt.id ? text : chunks.find((chunk) => chunk.id === id).text);
      expect(decode(record, read)).toBeUndefined();
    }
  }
});

test("version 0.1.0 finds in a record either all of its updates, or no such field", () => {
  const seen = (length) =>
    JSON.parse(encode({ base: "", updates: updatesOf(length) }).record).updates?.length;
  expect([0, 63, 64, 65, 200].map(seen)).toEqual([0, 63, undefined, undefined, undefined]);
});

test("memory holds every step of a long conversation, and when full never evicts a chunk before its record", () => {
  const roomy = createMemoryStore(2 << 20);
  const full = createMemoryStore(20_000);
  const updates = updatesOf(2000);
  for (let length = 1; length <= updates.length; length++)
    roomy.add([
      { hash: `h${length}`, policy: "p", lineage: { base: "", updates: updates.slice(0, length) } },
    ]);
  expect(roomy.find(["h1"])).toHaveLength(1);

  const long = longEntry("long", 500);
  full.add([long]);
  for (let n = 0; n < 200; n++) {
    full.add([entry(`other ${n}`, "p")]);
    // Renewed only by way of another policy's entry.
    if (n % 20 === 0) full.replace([entry("long", "q")]);
  }
  expect([full.find(["other 0"]), full.find(["long"])]).toEqual([[], [entry("long", "q"), long]]);
});

test.each(['{"updates":[1', "{}"])("in Redis, the damaged record %s counts as absent", async (damaged) => {
  const redis = closing(await redisServer(scratch()));
  const store = closing(openRedisStore(redis.url));
  await store.add([entry("b", "p"), entry("a", "p")]);
  await redis.call("HSET", "jev1:lineage:b", "p", damaged);
  expect([await store.find(["a", "b"]), await store.find(["b"])]).toEqual([[entry("a", "p")], []]);
  const fresh = entry("b", "p", "max");
  expect(await store.add([fresh])).toBe(fresh.lineage);
  expect(await store.find(["a", "b"])).toEqual([fresh]);
});
