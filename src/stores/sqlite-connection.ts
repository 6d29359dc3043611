import { Database } from "#sqlite";
import { failureOf, storeError } from "./failure.ts";
import { abandonIfRemoved, createIfMissing, type FileIds, fileIds } from "./sqlite-files.ts";

export type Sqlite = InstanceType<typeof Database>;

/** An open database. Statements are run inside `read` or `write`, which fail once the file is gone or damaged. */
export interface SqliteConnection {
  readonly db: Sqlite;
  read<T>(work: () => T): T;
  /** One transaction. With `flush`, it is on disk when this returns. */
  write<T>(work: () => T, options?: { readonly flush: boolean }): T;
}

/** `PRAGMA user_version`. No version opens a database with a higher one, so it rises only if sharing would do harm. */
const FORMAT = 1;

/** Checking the files costs more than a query, so the reads of a step and the write after them share one check. */
const FILE_CHECK_LIFE_MS = 2;

const FIRST_SCHEMA = `
  CREATE TABLE IF NOT EXISTS lineage (
    hash TEXT NOT NULL,
    policy TEXT NOT NULL,
    lineage TEXT NOT NULL,
    used INTEGER NOT NULL,
    lasting INTEGER NOT NULL,
    PRIMARY KEY (hash, policy)
  ) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS lineage_used ON lineage (used) WHERE NOT lasting;
  CREATE TABLE IF NOT EXISTS note (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
  PRAGMA user_version = ${FORMAT};`;

const ADDED_IN_0_2 = `
  CREATE TABLE chunk (
    id TEXT PRIMARY KEY,
    previous TEXT,
    text TEXT NOT NULL,
    used INTEGER NOT NULL,
    lasting INTEGER NOT NULL
  ) WITHOUT ROWID;
  CREATE INDEX chunk_used ON chunk (used) WHERE NOT lasting;
  ALTER TABLE note ADD COLUMN expires INTEGER;
  CREATE INDEX note_expires ON note (expires) WHERE expires IS NOT NULL;`;

export function connectSqlite(path: string): SqliteConnection {
  createIfMissing(path);
  const { database } = fileIds(path);
  const db = new Database(path);
  try {
    waitingForLock(path, () => setUp(db));
  } catch (error) {
    db.close();
    throw error;
  }
  // The side files exist only now. The database may have been replaced already, so its id is the one from before.
  const files: FileIds = { ...fileIds(path), database };
  let damage: unknown;
  let synchronous: "FULL" | "NORMAL" | undefined;
  let nextCheckAt = 0;

  function read<T>(work: () => T): T {
    if (performance.now() >= nextCheckAt) {
      // SQLite would go on with a deleted file, also after another process has made a new one in its place.
      if (abandonIfRemoved(path, files)) throw storeError("removed");
      if (damage) throw damage;
      nextCheckAt = performance.now() + FILE_CHECK_LIFE_MS;
    }
    try {
      return waitingForLock(path, work);
    } catch (error) {
      // Writing to a damaged file can destroy what is left of it.
      if (failureOf(error) === "damaged") damage = error;
      nextCheckAt = 0;
      throw error;
    }
  }

  return {
    db,
    read,
    write(work, options) {
      const result = read(() => {
        const wanted = options?.flush ? "FULL" : "NORMAL";
        if (wanted !== synchronous) db.exec(`PRAGMA synchronous = ${wanted}`);
        synchronous = wanted;
        return transaction(db, work);
      });
      nextCheckAt = 0;
      noteLockFree(path);
      return result;
    },
  };
}

export function hasChunkTable(db: Sqlite): boolean {
  return Boolean(db.prepare("SELECT 1 FROM sqlite_master WHERE name = 'chunk'").get());
}

export function refuseNewerFormat(db: Sqlite): void {
  const format = Number(db.prepare("PRAGMA user_version").get()?.user_version);
  if (format > FORMAT) throw storeError("written by a newer version");
}

function setUp(db: Sqlite): void {
  refuseNewerFormat(db);
  // On macOS a plain fsync leaves the data in the drive's cache. Elsewhere `fullfsync` changes nothing.
  db.exec("PRAGMA journal_mode = WAL; PRAGMA fullfsync = ON");
  // Another process may get there first, so the question is asked again under the lock.
  if (!hasChunkTable(db)) transaction(db, () => hasChunkTable(db) || db.exec(FIRST_SCHEMA + ADDED_IN_0_2));
}

function transaction<T>(db: Sqlite, work: () => T): T {
  db.exec("BEGIN IMMEDIATE");
  try {
    const result = work();
    db.exec("COMMIT");
    return result;
  } catch (error) {
    try {
      db.exec("ROLLBACK");
    } catch {
      // A full disk has rolled back already, and then the first error is the one to report.
    }
    throw error;
  }
}

/** The wait blocks the event loop. Another router holds the lock for a few milliseconds at most. */
const LOCK_WAIT_MS = 250;
const RETRY_AFTER_MS = 2;

/** The databases whose lock has outlasted a wait. All connections share this, as they share the event loop. */
const stuck = new Set<string>();

/**
 * Runs `work`, again and again while the database is locked. Once one such wait has been in vain, there is no
 * other until a write succeeds. SQLite's own timeout will not do: it applies to each statement anew, and not at
 * all when two processes switch a new database to WAL at once.
 */
function waitingForLock<T>(path: string, work: () => T): T {
  const deadline = performance.now() + LOCK_WAIT_MS;
  for (;;) {
    try {
      return work();
    } catch (error) {
      if (failureOf(error) !== "locked") throw error;
      if (performance.now() >= deadline) stuck.add(path);
      if (stuck.has(path)) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_AFTER_MS);
    }
  }
}

function noteLockFree(path: string): void {
  stuck.delete(path);
}
