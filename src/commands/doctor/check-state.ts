import { closeSync, mkdirSync, openSync } from "node:fs";
import { dirname, join } from "node:path";
import { Database } from "#sqlite";
import { errorLabel } from "../../errors.ts";
import type { Store } from "../../routing/lineage/store.ts";
import type { ProxySettings } from "../../settings/proxy.ts";
import type { Settings } from "../../settings/settings.ts";
import { isIntactChunk } from "../../stores/chunks.ts";
import { failureOf } from "../../stores/failure.ts";
import { openSqliteStore } from "../../stores/sqlite.ts";
import { hasChunkTable, type Sqlite } from "../../stores/sqlite-connection.ts";
import { type Finding, fail, ok } from "../shared/findings.ts";

const LOCK_WAIT_MS = 2000;

/** SQLite checks its own structure, but not the text that it holds, which in format 1 is all JSON. */
const UNREADABLE_RECORD = `
  SELECT 1 FROM pragma_user_version WHERE user_version = 1 AND EXISTS (
    SELECT 1 FROM lineage WHERE NOT json_valid(lineage) UNION ALL SELECT 1 FROM note WHERE NOT json_valid(value)
  )`;

function hasDamagedChunk(db: Sqlite): boolean {
  if (!hasChunkTable(db)) return false;
  return db
    .prepare("SELECT id, text FROM chunk")
    .all()
    .some(({ id, text }) => !isIntactChunk(String(id), String(text)));
}

/** Reads the whole database, because opening it and writing a row touch only a few of its pages. */
function isDamaged(path: string): boolean {
  try {
    const db = new Database(path, { readOnly: true, timeout: LOCK_WAIT_MS });
    try {
      const intact = db.prepare("PRAGMA integrity_check(1)").get()?.integrity_check === "ok";
      return !intact || db.prepare(UNREADABLE_RECORD).get() !== undefined || hasDamagedChunk(db);
    } finally {
      db.close();
    }
  } catch (error) {
    // Any other failure, such as a missing file, is for the test write to judge.
    return failureOf(error) === "damaged";
  }
}

async function testWrite(store: Store): Promise<void> {
  try {
    await store.write("doctor", true);
    await store.write("doctor", undefined);
  } finally {
    await store.close();
  }
}

async function checkDatabase(stateDir: string): Promise<Finding> {
  const path = join(stateDir, "state.db");
  if (isDamaged(path))
    return fail(
      `The database ${path} is damaged.`,
      "Stop OpenCode and the proxy, then move state.db, state.db-wal and state.db-shm away. Open conversations lose their prompt cache once, and Claude's may lose their earlier thinking.",
    );
  try {
    await testWrite(openSqliteStore(path));
    return ok(stateDir);
  } catch (error) {
    if (failureOf(error) === "locked")
      return fail(
        `Another program holds the lock on ${path}.`,
        "Close that program, or end its transaction.",
      );
    return fail(
      `The state folder ${stateDir} is not writable (${errorLabel(error)}).`,
      "Check its permissions, its free space and the file state.db in it, or set stateDir (JEV_STATE_DIR) to another folder.",
    );
  }
}

async function checkRedis(url: string): Promise<Finding> {
  // The rest of the URL may hold a password.
  const name = `Redis at ${new URL(url).host}`;
  const { openRedisStore } = await import("../../stores/redis.ts");
  try {
    await testWrite(openRedisStore(url));
    return ok(name);
  } catch (error) {
    return fail(
      `${name} cannot be used (${errorLabel(error)}).`,
      "Check that it is running and takes writes, and the address and password in JEV_STORE_URL.",
    );
  }
}

function checkLog(path: string): Finding {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    closeSync(openSync(path, "a", 0o600));
    return ok(path);
  } catch (error) {
    return fail(
      `The log ${path} is not writable (${errorLabel(error)}).`,
      "Set decisionsLogPath (JEV_DECISIONS_LOG_PATH) to another file.",
    );
  }
}

/** Checks the store that would be used and then the log, which by default shares its folder and its faults. */
export async function checkState(settings: Settings | ProxySettings): Promise<Finding> {
  const storeUrl = "storeUrl" in settings ? settings.storeUrl : undefined;
  const store = await (storeUrl ? checkRedis(storeUrl) : checkDatabase(settings.stateDir));
  if (store.status === "FAIL" || !settings.decisionsLogPath) return store;
  const log = checkLog(settings.decisionsLogPath);
  return log.status === "FAIL" ? log : store;
}
