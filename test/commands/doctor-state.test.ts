import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { Redis } from "ioredis";
import { expect, test } from "vitest";
import { doctorCommand } from "../../src/commands/doctor/command.ts";
import { openSqliteStore } from "../../src/stores/sqlite.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { ROOT } from "../hosts/programs.ts";
import { longEntry } from "../stores/long-entries.ts";
import { inProcess } from "../support/in-process.ts";
import { redisServer } from "../support/redis.ts";
import { closing, scratch } from "../support/scratch.ts";

const PAGE = 4096;

async function doctor(stateDir, variables = {}) {
  const upstream = closing(await fakeOpenAI());
  const env = { UPSTREAM_BASE_URL: upstream.baseUrl, JEV_STATE_DIR: stateDir, ...variables };
  const result = await inProcess(doctorCommand, ["--proxy"], { env });
  expect(result.output).not.toContain("dummy");
  return result;
}

/** A released database, grown to many pages. The record in its middle holds the word "marker". */
function database() {
  const folder = scratch();
  const path = join(folder, "state.db");
  copyFileSync(join(ROOT, "test/fixtures/0.1.0/state.db"), path);
  const db = new DatabaseSync(path);
  db.exec(`PRAGMA secure_delete = ON;
    WITH RECURSIVE numbers(n) AS (SELECT 1000 UNION ALL SELECT n + 1 FROM numbers WHERE n < 2000)
    INSERT INTO lineage SELECT n, iif(n = 1500, 'marker', 'policy'), (SELECT lineage FROM lineage), ${Date.now()}, 0 FROM numbers`);
  db.close();
  return { folder, path };
}

/** Where the marked record's JSON begins. Its key is also in an index, without the JSON. */
const markedRecord = (bytes) => bytes.indexOf("marker{") + "marker".length;

test("passes an intact database, also while another process has it open", async () => {
  const { folder, path } = database();
  closing(new DatabaseSync(path)).exec("INSERT INTO note VALUES ('open', 'true')");
  expect(await doctor(folder)).toMatchObject({ code: 0, stdout: expect.stringMatching(/^ok +State/m) });
});

test.each([
  ["that is no database", () => Buffer.from("My notes\n".repeat(100))],
  ["that is cut short", (bytes) => bytes.subarray(0, bytes.length / 2)],
  [
    "with one page inside overwritten",
    (bytes) => {
      const page = Math.floor(markedRecord(bytes) / PAGE);
      return bytes.fill(0xff, page * PAGE, (page + 1) * PAGE);
    },
  ],
  [
    "with one record's text overwritten",
    (bytes) => bytes.fill("x", markedRecord(bytes), markedRecord(bytes) + 4),
  ],
])("fails a state.db %s, and leaves it as it is", async (_, damage) => {
  const { folder, path } = database();
  const damaged = damage(readFileSync(path));
  writeFileSync(path, damaged);
  expect(await doctor(folder)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^FAIL +State .*state\.db is damaged\.\n +Fix: /m),
  });
  expect(readFileSync(path).equals(damaged)).toBe(true);
});

test("fails a state.db in which one number of a chunk has changed", async () => {
  const { folder, path } = database();
  const store = openSqliteStore(path);
  store.add([longEntry("long", 200)]);
  store.close();
  expect((await doctor(folder)).code).toBe(0);
  closing(new DatabaseSync(path)).exec("UPDATE chunk SET text = replace(text, '21]', '22]')");
  expect(await doctor(folder)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("state.db is damaged."),
  });
});

test("tells a locked database from one that is not writable", async () => {
  const { folder, path } = database();
  closing(new DatabaseSync(path)).exec("BEGIN IMMEDIATE");
  expect(await doctor(folder)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^FAIL +State .*holds the lock/m),
  });
});

test("checks Redis in place of the database, and never shows its password", async () => {
  const folder = scratch();
  const redis = closing(await redisServer(scratch()));
  const { host } = new URL(redis.url);
  const check = (url = redis.url) => doctor(folder, { JEV_STORE_URL: url });
  const failure = (cause) => ({
    code: 1,
    stdout: expect.stringMatching(new RegExp(`^FAIL +State +Redis at ${host} .*${cause}.*\\n +Fix: `, "m")),
  });

  expect(await check()).toMatchObject({ code: 0, stdout: expect.stringContaining(`Redis at ${host}\n`) });
  expect(existsSync(join(folder, "state.db"))).toBe(false);
  expect(await check(`redis://:wrong-dummy@${host}`)).toMatchObject(failure("WRONGPASS"));

  const client = new Redis(redis.url);
  await client.config("SET", "min-replicas-to-write", "1").finally(() => client.disconnect());
  expect(await check()).toMatchObject(failure("NOREPLICAS"));

  redis.signal("SIGSTOP");
  expect(await check()).toMatchObject(failure(""));
  await redis.close();
  expect(await check()).toMatchObject(failure("ECONNREFUSED"));
});
