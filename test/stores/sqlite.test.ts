import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, onTestFinished, test, vi } from "vitest";
import { openSqliteStore } from "../../src/stores/sqlite.ts";
import { claude } from "../support/claude.ts";
import { request, toolRound, user } from "../support/items.ts";
import { start } from "../support/process.ts";
import { rig } from "../support/rig.ts";
import { closing, scratch } from "../support/scratch.ts";
import { longEntry } from "./long-entries.ts";

const opening = [user("a private matter")];
const looped = [...opening, ...toolRound(1, "a private output")];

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

test("a damaged database is replaced without a restart, once it is deleted", async () => {
  const { send, stateDir, notices, restart } = await rig();
  await send(request(opening));
  await restart();
  const path = join(stateDir, "state.db");
  const lineageRootPage = [4096, 2 * 4096];
  writeFileSync(path, readFileSync(path).fill(0xff, ...lineageRootPage));
  await send(request(opening));
  rmSync(path);
  await send(request(looped));
  expect(notices).toEqual([expect.stringContaining("is damaged"), expect.stringContaining("saved again")]);
  await restart();
  expect((await send(request(looped))).line.source).toBe("repeat");
});

/** Counts the waits for a lock. One wait is a run of short sleeps, with no turn of the event loop between them. */
function countWaits() {
  const waits = { count: 0 };
  const { wait } = Atomics;
  let waiting = false;
  const spy = vi.spyOn(Atomics, "wait").mockImplementation((...args) => {
    if (!waiting) waits.count++;
    waiting = true;
    queueMicrotask(() => (waiting = false));
    return wait(...args);
  });
  onTestFinished(() => spy.mockRestore());
  return waits;
}

/** Keeps even readers out, until it is closed. */
function lockExclusively(path) {
  const rival = new DatabaseSync(path);
  rival.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
  return rival;
}

test("while another process holds the write lock, there is one wait and then memory", async () => {
  const { send, stateDir, restart } = await rig();
  await send(request(opening));
  const rival = closing(new DatabaseSync(join(stateDir, "state.db")));
  const waits = countWaits();
  let input = opening;
  function step() {
    input = [...input, ...toolRound(input.length)];
    return send(request(input));
  }

  rival.exec("BEGIN IMMEDIATE");
  for (let n = 0; n < 20; n++) expect((await step()).layout).toMatch(/^high user call output low/);
  expect(waits.count).toBe(1);

  rival.exec("ROLLBACK");
  const { layout } = await step();
  await restart();
  expect(await send(request(input))).toMatchObject({ layout, line: { source: "repeat" } });

  rival.exec("BEGIN IMMEDIATE");
  await step();
  expect(waits.count).toBe(2);
});

test("while another process holds the write lock, Claude's effort is held, after one wait", async () => {
  const { user, stateDir } = await claude();
  await user.say("low");
  const rival = closing(new DatabaseSync(join(stateDir, "state.db")));
  const waits = countWaits();
  rival.exec("BEGIN IMMEDIATE");
  for (let n = 0; n < 5; n++)
    expect(await user.say("max")).toMatchObject({
      sent: { effort: "low" },
      line: { reason: "store_unavailable" },
    });
  expect(waits.count).toBe(1);
  rival.exec("ROLLBACK");
  expect((await user.say("max")).sent).toMatchObject({ effort: "max", dropped: [] });
});

test.each([
  ["and then free, is used", () => {}, "repeat"],
  ["and then no database, gives way to memory", (path) => writeFileSync(path, "notes ".repeat(200)), "jev"],
  [
    "and then damaged inside, gives way to memory",
    (path) => writeFileSync(path, readFileSync(path).fill(0xff, 4096, 2 * 4096)),
    "jev",
  ],
])("a database that is locked at opening, %s", async (_, meanwhile, source) => {
  const { send, stateDir, restart } = await rig();
  await send(request(opening));
  await restart();
  const path = join(stateDir, "state.db");
  const rival = lockExclusively(path);
  const waits = countWaits();
  for (let n = 0; n < 5; n++) expect((await send(request(opening))).line.reason).toBe("store_unavailable");
  expect(waits.count).toBe(1);
  rival.close();
  meanwhile(path);
  expect((await send(request(opening))).line.source).toBe(source);
  expect((await send(request(looped))).layout).toBe("high user call output low");
});

test("a permanent record is flushed through the drive's cache, and no other waits for the disk", () => {
  const store = closing(openSqliteStore(join(scratch(), "state.db")));
  // Connects, and so leaves the commit that makes the tables out of the count.
  store.read("");
  const { exec } = DatabaseSync.prototype;
  const atCommit = [];
  const spy = vi.spyOn(DatabaseSync.prototype, "exec").mockImplementation(function (sql) {
    const pragma = (name) => this.prepare(`PRAGMA ${name}`).get()[name];
    if (sql === "COMMIT") atCommit.push([pragma("synchronous"), pragma("fullfsync")]);
    return exec.call(this, sql);
  });
  onTestFinished(() => spy.mockRestore());
  const permanent = true;
  store.add([longEntry("a", 1, { permanent })]);
  store.add([longEntry("b", 1)]);
  store.replace([longEntry("b", 1, { permanent })]);
  store.restore([longEntry("c", 1), longEntry("d", 1, { permanent })]);
  const [normal, full] = [1, 2];
  expect(atCommit).toEqual([full, normal, full, full].map((synchronous) => [synchronous, 1]));
});

test.each([
  ["a chunk is lost", "DELETE FROM chunk WHERE previous IS NULL"],
  ["a chunk is garbled", "UPDATE chunk SET text = 'x y' WHERE previous IS NULL"],
  ["a record is garbled", "UPDATE lineage SET lineage = 'x' WHERE hash = 'long'"],
])("when %s, the record before it is found, and restoring repairs it", (_, sql) => {
  const path = join(scratch(), "state.db");
  const store = closing(openSqliteStore(path));
  const [short, long] = [longEntry("short", 10), longEntry("long", 200)];
  store.add([short, long]);
  closing(new DatabaseSync(path)).exec(sql);
  expect(store.find(["short", "long"])).toEqual([short]);
  store.restore([long]);
  expect(store.find(["short", "long"])).toEqual([long]);
});
