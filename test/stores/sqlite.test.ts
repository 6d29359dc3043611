import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, onTestFinished, test, vi } from "vitest";
import { openSqliteStore } from "../../src/stores/sqlite.ts";
import { request, toolRound, user } from "../support/items.ts";
import { start } from "../support/process.ts";
import { rig } from "../support/rig.ts";
import { closing, scratch } from "../support/scratch.ts";

const DAY = 24 * 60 * 60 * 1000;
const opening = [user("a private matter")];
const looped = [...opening, ...toolRound(1, "a private output")];
const entry = (hash) => ({ hash, policy: "p", lineage: { base: "medium", updates: [] } });

test("what is stored is private, and holds no text", async () => {
  const { send, stateDir, jev, close } = await rig();
  await send(request(looped, { prompt_cache_key: "a private key" }));
  const files = () => readdirSync(stateDir).map((name) => join(stateDir, name));
  await vi.waitFor(() => expect(files()).toHaveLength(4));
  for (const file of files()) expect(statSync(file).mode & 0o077).toBe(0);
  await close();
  for (const file of files())
    expect(readFileSync(file, "latin1")).not.toMatch(new RegExp(`private|${jev.key}`));
});

test("a record lives 180 days from its last use", () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const store = closing(openSqliteStore(join(scratch(), "state.db")));
  store.add([entry("used"), entry("idle")]);
  vi.advanceTimersByTime(179 * DAY);
  store.add([entry("x")]);
  expect(store.find(["used"])).toHaveLength(1);
  vi.advanceTimersByTime(2 * DAY);
  store.add([entry("y")]);
  expect(store.find(["used", "idle"])[0].hash).toBe("used");
});

test("processes that race for a new database agree on every winner", async () => {
  const script = `
    import { withMemoryFallback } from ${JSON.stringify(import.meta.resolve("../../src/stores/with-memory-fallback.ts"))};
    import { openSqliteStore } from ${JSON.stringify(import.meta.resolve("../../src/stores/sqlite.ts"))};
    const [, path, at] = process.argv;
    while (Date.now() < Number(at));
    const store = withMemoryFallback(() => openSqliteStore(path), path, { raise: console.log, clear() {} });
    for (let n = 0; n < 200; n++) {
      console.log((await store.add([{ hash: "h" + n, policy: "p", lineage: { base: process.pid, updates: [] } }])).base);
    }`;
  const args = ["--input-type=module", "-e", script, join(scratch(), "state.db"), `${Date.now() + 1000}`];
  const outputs = await Promise.all(
    [1, 2, 3].map(async () => (await start(process.execPath, args).exited()).stdout),
  );
  for (const output of outputs) expect(output).toMatch(/^(?:\d+\n){200}$/);
  expect(new Set(outputs).size).toBe(1);
});

test.each([
  ["damaged", (path) => writeFileSync(path, "not a database, ".repeat(100))],
  ["from a newer version", (path) => closing(new DatabaseSync(path)).exec("PRAGMA user_version = 99")],
])("with a database that is %s, routing goes on in memory", async (_, spoil) => {
  const { send, stateDir, notices } = await rig();
  spoil(join(stateDir, "state.db"));
  const before = readFileSync(join(stateDir, "state.db"));
  await send(request(opening));
  expect((await send(request(looped))).layout).toBe("high user call output low");
  expect(notices).toEqual([expect.stringContaining("kept in memory")]);
  expect(readFileSync(join(stateDir, "state.db"))).toEqual(before);
});

test("what could not be written is saved with the next record", async () => {
  const { send, stateDir, notices, restart } = await rig();
  await send(request(opening));
  const rival = closing(new DatabaseSync(join(stateDir, "state.db")));
  rival.exec("BEGIN IMMEDIATE");
  await send(request(looped));
  rival.exec("ROLLBACK");
  const longer = request([...looped, ...toolRound(2)]);
  await send(longer);
  expect(notices).toEqual([
    expect.stringContaining("cannot be saved"),
    expect.stringContaining("saved again"),
  ]);
  await restart();
  expect((await send(longer)).layout).toBe("high user call output low call output");
});

test("after a failed read it replays from memory, and adds and store nothing", async () => {
  const { send, stateDir, jev } = await rig();
  await send(request(opening));
  const rival = closing(new DatabaseSync(join(stateDir, "state.db")));
  rival.exec("ALTER TABLE lineage RENAME TO hidden");
  const { layout, line } = await send(request(looped));
  expect([layout, line.source, line.reason, jev.calls.length]).toEqual([
    "high user call output",
    "held",
    "store_unavailable",
    1,
  ]);
  expect((await send(request([user("new")]), { pin: "max" })).sent.effort).toBe("max");
  rival.exec("ALTER TABLE hidden RENAME TO lineage");
  expect((await send(request(looped))).line.source).toBe("jev");
});

test("a database that is damaged inside gives way to memory", async () => {
  const { send, stateDir, notices, restart } = await rig();
  await send(request(opening));
  await restart();
  const path = join(stateDir, "state.db");
  writeFileSync(path, readFileSync(path).fill(0xff, 4096));
  expect((await send(request([user("new")]))).layout).toBe("high user");
  expect(notices).toEqual([expect.stringContaining("Delete that file")]);
});
