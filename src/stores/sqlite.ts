import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { dirname } from "node:path";
import { Database } from "#sqlite";
import { LINEAGE_LIFE_MS, type LineageEntry, REMOVED, type Store } from "../routing/lineage/store.ts";

import { decode, decodeValue, encode } from "./format.ts";

/** `PRAGMA user_version`. Raising it takes a migration from every released format. */
const FORMAT = 1;

const SCHEMA = `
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

/**
 * Given the time and a hash: later than any other row there, even within one millisecond or after the clock was
 * set back. Parameters are plain throughout, because Node 22 cannot bind numbered ones.
 */
const NOW = "max(?, coalesce((SELECT max(used) + 1 FROM lineage WHERE hash = ?), 0))";

const DAY_MS = 24 * 60 * 60 * 1000;
/** The wait for another process's lock blocks this one's event loop. */
const LOCK_WAIT_MS = 500;
/** Each query takes and drops file locks, which costs more than its look-ups. */
const HASHES_AT_ONCE = 32;
/** Rows removed at a time, so that no step waits for a large clean-up. */
const SWEEP_ROWS = 1000;

interface LineageRow {
  readonly hash: string;
  readonly policy: string;
  readonly lineage: string;
  readonly used: number;
}

type Connection = InstanceType<typeof Database>;

function connect(path: string): Connection {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // SQLite would create it readable by all, and gives its side files the same mode. An existing file is left
  // alone, because closing any descriptor of it drops the locks that this process holds on it.
  if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));
  const db = new Database(path);
  try {
    db.exec(`PRAGMA busy_timeout = ${LOCK_WAIT_MS}`);
    const format = Number(db.prepare("PRAGMA user_version").get()?.user_version);
    if (format > FORMAT)
      throw Object.assign(new Error("Newer format"), { code: "written by a newer version" });
    useWal(db);
    if (format < FORMAT) db.exec(SCHEMA);
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

/** When two processes switch a new database at once, SQLite fails one of them without waiting. */
function useWal(db: Connection, attempts = 20): void {
  try {
    db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  } catch (error) {
    if (attempts === 0 || !String(error).includes("locked")) throw error;
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    useWal(db, attempts - 1);
  }
}

export function openSqliteStore(path: string): Store {
  const db = connect(path);
  const select = db.prepare(
    "SELECT hash, policy, lineage, used FROM json_each(?) CROSS JOIN lineage ON hash = value ORDER BY key DESC, used DESC",
  );
  const values = `INTO lineage (hash, policy, used, lineage, lasting) VALUES (?, ?, ${NOW}, ?, ?)`;
  const insert = db.prepare(`INSERT OR IGNORE ${values}`);
  const overwrite = db.prepare(
    `INSERT ${values} ON CONFLICT DO UPDATE SET used = excluded.used, lineage = excluded.lineage, lasting = max(lasting, excluded.lasting)`,
  );
  const touch = db.prepare(`UPDATE lineage SET used = ${NOW} WHERE hash = ? AND policy = ?`);
  const expire = db.prepare(
    `DELETE FROM lineage WHERE (hash, policy) IN (SELECT hash, policy FROM lineage WHERE used < ? AND NOT lasting LIMIT ${SWEEP_ROWS})`,
  );
  const readValue = db.prepare("SELECT value FROM note WHERE key = ?");
  const writeValue = db.prepare("INSERT OR REPLACE INTO note (key, value) VALUES (?, ?)");
  const removeValue = db.prepare("DELETE FROM note WHERE key = ?");
  let sweepAt = 0;

  /** The rows of the last hash that has any, the newest first. */
  function longest(hashes: readonly string[]): LineageRow[] {
    for (let end = hashes.length; end > 0; end -= HASHES_AT_ONCE) {
      const rows = select.all(
        JSON.stringify(hashes.slice(Math.max(0, end - HASHES_AT_ONCE), end)),
      ) as unknown as LineageRow[];
      if (rows.length > 0) return rows.filter((row) => row.hash === rows[0]?.hash);
    }
    return [];
  }

  const put = (statement: typeof insert, { hash, policy, lineage, permanent }: LineageEntry): boolean =>
    statement.run(hash, policy, Date.now(), hash, encode(lineage), permanent ? 1 : 0).changes > 0;

  function transaction<T>(entries: readonly LineageEntry[], work: () => T): T {
    // SQLite would go on writing to a file that has been deleted.
    if (!existsSync(path)) throw Object.assign(new Error("The database is gone"), { code: REMOVED });
    // Waiting for the disk is worth it only where a power cut would cost more than a cache miss.
    const synchronous = entries.some(({ permanent }) => permanent) ? "FULL" : "NORMAL";
    db.exec(`PRAGMA synchronous = ${synchronous}; BEGIN IMMEDIATE`);
    try {
      const result = work();
      db.exec("COMMIT");
      return result;
    } catch (error) {
      // A full disk has rolled back already, and then the first error is the one to report.
      ignoringErrors(() => db.exec("ROLLBACK"));
      throw error;
    }
  }

  function sweep(): void {
    const now = Date.now();
    if (now >= sweepAt && expire.run(now - LINEAGE_LIFE_MS).changes < SWEEP_ROWS) sweepAt = now + DAY_MS;
  }

  return {
    find(hashes) {
      const rows = longest(hashes);
      const [newest] = rows;
      // Renewing its life once a day is enough. On a full disk, the read is still good without the write.
      if (newest && Date.now() - newest.used > DAY_MS)
        ignoringErrors(() => touch.run(Date.now(), newest.hash, newest.hash, newest.policy));
      return rows.map(({ hash, policy, lineage }) => ({ hash, policy, lineage: decode(lineage) }));
    },
    add: ([first, ...rest]) =>
      transaction([first], () => {
        sweep();
        if (put(insert, first)) {
          for (const entry of rest) put(overwrite, entry);
          return first.lineage;
        }
        const earlier = longest([first.hash]).find((row) => row.policy === first.policy);
        return earlier ? decode(earlier.lineage) : first.lineage;
      }),
    replace: (entries) =>
      transaction(entries, () => {
        for (const entry of entries) put(overwrite, entry);
      }),
    read: (key) => decodeValue(readValue.get(key)?.value),
    write: (key, value) =>
      void (value === undefined ? removeValue.run(key) : writeValue.run(key, JSON.stringify(value))),
    close: () => db.close(),
  };
}

function ignoringErrors(work: () => unknown): void {
  try {
    work();
  } catch {}
}
