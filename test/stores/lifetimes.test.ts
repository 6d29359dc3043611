import { rmSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createStripChecks } from "../../src/routing/send/strip-checks.ts";
import { openRedisStore } from "../../src/stores/redis.ts";
import { openSqliteStore } from "../../src/stores/sqlite.ts";
import { createMessagesWire } from "../../src/wires/messages/index.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { bareRouter } from "../support/bare-router.ts";
import { request, toolRound, user } from "../support/items.ts";
import { dumpRedis, redisServer } from "../support/redis.ts";
import { closing, scratch } from "../support/scratch.ts";
import { longEntry } from "./long-entries.ts";

const DAY = 24 * 60 * 60 * 1000;
const permanent = true;

describe("SQLite", () => {
  function opened() {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
    const path = join(scratch(), "state.db");
    const store = closing(openSqliteStore(path));
    const db = closing(new DatabaseSync(path));
    const jump = (days) => vi.setSystemTime(Date.now() + days * DAY);
    function useFor(days) {
      for (let day = 0; day < days; day++) {
        jump(1);
        store.replace([longEntry("daily", 0)]);
      }
    }
    const rows = (table, where = "true") =>
      db.prepare(`SELECT count(*) AS n FROM ${table} WHERE ${where}`).get().n;
    return { path, store, jump, useFor, rows };
  }

  test("a record lives 180 days from its last use, and a chunk as long as any record that needs it", () => {
    const { store, useFor, rows } = opened();
    const [read, extended, kept] = [
      longEntry("read", 200, { seed: 1 }),
      longEntry("extended", 300, { seed: 2 }),
      longEntry("kept", 200, { seed: 3 }),
    ];
    store.add([read, longEntry("start", 200, { seed: 2 }), longEntry("idle", 200, { seed: 4 })]);
    store.add([longEntry("kept", 1, { permanent })]);
    store.replace([kept]);
    useFor(180);
    expect(rows("lineage")).toBe(5);
    store.find(["read"]);
    store.add([extended]);
    useFor(3);
    expect(["read", "extended", "kept", "start", "idle"].flatMap((hash) => store.find([hash]))).toEqual([
      read,
      extended,
      { ...kept, permanent },
    ]);
    expect(rows("chunk")).toBe(3 + 4 + 3);
    useFor(183);
    expect([rows("lineage"), rows("chunk"), store.find(["kept"])]).toEqual([2, 3, [{ ...kept, permanent }]]);
  });

  test.each([
    ["ahead", 365],
    ["back", -365],
  ])("a clock that jumps a year %s, and is put right again, sweeps no live record", (_, days) => {
    const { store, jump, useFor, rows } = opened();
    useFor(200);
    const [before, during] = [longEntry("before", 200), longEntry("during", 200, { seed: 1 })];
    store.add([before, longEntry("idle", 1)]);
    jump(days);
    store.add([during]);
    useFor(3);
    jump(-days);
    useFor(3);
    expect([store.find(["before"]), store.find(["during"])]).toEqual([[before], [during]]);
    useFor(190);
    expect(rows("lineage", "hash = 'idle'")).toBe(0);
  });

  test("a clean-up that is too large for one write goes on after a restart", () => {
    const { path, store, jump, useFor, rows } = opened();
    store.add(Array.from({ length: 1500 }, (_, index) => longEntry(`old ${index}`, 0)));
    useFor(180);
    jump(1);
    store.add([longEntry("before the restart", 0)]);
    expect(rows("lineage", "hash LIKE 'old%'")).toBe(500);
    closing(openSqliteStore(path)).add([longEntry("after it", 0)]);
    expect(rows("lineage", "hash LIKE 'old%'")).toBe(0);
  });

  test("the result of a strip check is removed after 30 days, and other values stay", async () => {
    const { store, useFor, rows } = opened();
    store.write("session", 1);
    await createStripChecks(store).runIfDue("key", async () => true);
    useFor(29);
    expect(store.read("strip check key")).toMatchObject({ strips: true });
    useFor(2);
    expect([rows("note", "key LIKE 'strip%'"), store.read("session")]).toEqual([0, 1]);
  });
});

describe("Redis", () => {
  async function opened() {
    const redis = closing(await redisServer(scratch()));
    const chunkKeys = async () =>
      (await dumpRedis(redis)).filter(({ key }) => key.startsWith("jev1:chunks:"));
    const chunkDays = async () =>
      (await chunkKeys()).map(({ ttl }) => (ttl < 0 ? "never" : Math.round(ttl / 86_400)));
    return { redis, store: closing(openRedisStore(redis.url)), chunkKeys, chunkDays };
  }

  test("chunks outlive the records that need them, and are renewed with them", async () => {
    const { redis, store, chunkKeys, chunkDays } = await opened();
    await store.add([longEntry("a", 200)]);
    const [{ key }] = await chunkKeys();
    const uses = [
      () => store.find(["a"]),
      () => store.add([longEntry("b", 70)]),
      () => store.add([longEntry("a", 0, { policy: "q" })]),
    ];
    for (const use of uses) {
      expect(await chunkDays()).toEqual([181]);
      await redis.call("EXPIRE", key, 100);
      await use();
    }
    expect(await chunkDays()).toEqual([181]);
  });

  test("the chunks of a key without an expiry have none either", async () => {
    const { store, chunkDays } = await opened();
    await store.add([longEntry("a", 200, { permanent }), longEntry("sharing", 200)]);
    await store.find(["sharing"]);
    await store.replace([longEntry("a", 200, { seed: 1 })]);
    await store.add([longEntry("b", 200, { seed: 2 })]);
    await store.add([longEntry("b", 1, { policy: "q", permanent })]);
    expect(await chunkDays()).toEqual(["never", "never", "never"]);
  });

  test("a record whose chunks were evicted counts as absent", async () => {
    const { redis, store, chunkKeys } = await opened();
    const [short, other] = [longEntry("short", 10), longEntry("long", 200, { seed: 1 })];
    await store.add([short, longEntry("long", 200)]);
    await redis.call("DEL", (await chunkKeys())[0].key);
    expect(await store.find(["short", "long"])).toEqual([short]);
    expect(await store.add([other])).toBe(other.lineage);
    expect(await store.find(["short", "long"])).toEqual([other]);
  });
});

/** Each gives a way to open the store, to empty it under its users, and to take away all that would expire. */
const LOSSES = {
  async "Redis is flushed"() {
    const redis = closing(await redisServer(scratch()));
    async function age() {
      for (const { key, ttl } of await dumpRedis(redis)) if (ttl > 0) await redis.call("DEL", key);
    }
    return { open: () => openRedisStore(redis.url), lose: () => redis.call("FLUSHALL"), age };
  },
  "state.db is deleted"() {
    const path = join(scratch(), "state.db");
    const age = () =>
      closing(new DatabaseSync(path)).exec(
        "DELETE FROM lineage WHERE NOT lasting; DELETE FROM chunk WHERE NOT lasting",
      );
    return { open: () => openSqliteStore(path), lose: () => rmSync(path), age };
  },
};

describe.each(Object.entries(LOSSES))("after %s", (_, prepare) => {
  function boot(open) {
    let asked = 0;
    const answer = () => ({ choice: asked++ % 2 ? "low" : "high", confidence: 1 });
    const router = closing(bareRouter({ answer, open, options: { predict: false } }));
    return async (body, kind = "route") => {
      const wire = body.input ? createResponsesWire() : createMessagesWire();
      const step = await router.route(wire.read(Buffer.from(JSON.stringify(body))), { intent: { kind } });
      return step.edit?.updates.length ?? 0;
    };
  }
  const turns = (count) =>
    Array.from({ length: 2 * count - 1 }, (_, n) => ({
      role: n % 2 ? "assistant" : "user",
      content: `${n}`,
    }));
  const toolUse = (id) => [
    { role: "assistant", content: [{ type: "tool_use", id, name: "read", input: {} }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: "ok" }] },
  ];
  const claude = (messages) => ({ model: "claude-opus-5-6", messages });

  test.each([
    ["that added the updates", true],
    ["that has seen only the tool loop", false],
  ])("Claude's updates are written again for good, by a process %s", async (_, same) => {
    const { open, lose, age } = await prepare();
    const first = boot(open);
    for (let count = 1; count <= 70; count++) await first(claude(turns(count)));
    const send = same ? first : boot(open);
    const messages = [...turns(70), ...toolUse("a")];
    await send(claude(messages));
    await lose();
    messages.push(...toolUse("b"));
    await send(claude(messages));
    await age();
    const later = boot(open);
    expect(await later(claude(messages), "side")).toBe(70);
    if (same) expect(await later(claude(turns(66)), "side")).toBe(66);
  });

  test("a GPT conversation is written again whole, and only its latest record for good", async () => {
    const { open, lose, age } = await prepare();
    const send = boot(open);
    const steps = (count) =>
      request([user("go"), ...Array.from({ length: count - 1 }, (_, n) => toolRound(n)).flat()]);
    for (let count = 1; count <= 70; count++) await send(steps(count));
    await lose();
    await send(steps(71));
    expect([await boot(open)(steps(71), "side"), await boot(open)(steps(66), "side")]).toEqual([71, 66]);
    await age();
    expect([await boot(open)(steps(71), "side"), await boot(open)(steps(66), "side")]).toEqual([70, 0]);
  });
});
