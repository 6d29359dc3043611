import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { openReadOnly } from "#sqlite";
import type { Store } from "../routing/lineage/store.ts";
import { failureOf, storeError } from "./failure.ts";
import { connectSqlite, refuseNewerFormat, type SqliteConnection } from "./sqlite-connection.ts";
import { storeOn } from "./sqlite-queries.ts";

/** Connects at first use, and anew when needed, so that a deleted file or a repaired disk takes no restart. */
export function openSqliteStore(path: string): Store {
  let connected: Store | undefined;

  function disconnect(): void {
    const store = connected;
    connected = undefined;
    store?.close();
  }

  function use<T>(work: (store: Store) => T, mayRetry = true): T {
    try {
      connected ??= storeOn(connectSqlite(path));
      return work(connected);
    } catch (error) {
      const failure = failureOf(error);
      // A connection that was made on a read-only disk stays read-only.
      if (failure !== "removed" && failure !== "read_only") throw error;
      disconnect();
      if (!mayRetry) throw error;
      return use(work, false);
    }
  }

  /** Fails only where waiting may help. A database that can never be read holds nothing, and a write tells why. */
  function read<T>(work: (store: Store) => T): T | undefined {
    try {
      return use(work);
    } catch (error) {
      const failure = failureOf(error);
      if (failure === "damaged" || failure === "newer") return undefined;
      if (connected || failure === "locked") throw error;
      return readWithoutWriting(path, work);
    }
  }

  return {
    find: (hashes) => read((store) => store.find(hashes)) ?? [],
    read: (key) => read((store) => store.read(key)),
    add: (entries) => use((store) => store.add(entries)),
    replace: (entries) => use((store) => store.replace(entries)),
    restore: (entries) => use((store) => store.restore(entries)),
    write: (key, value, lifeMs) => use((store) => store.write(key, value, lifeMs)),
    close: disconnect,
  };
}

// Even to read, SQLite creates a write-ahead log and an index of it, so it cannot open a database on a full or
// read-only disk. The two ways around that take no lock, and so a connection lasts for one read.

const WITHOUT_LOCKS = process.platform === "win32" ? "win32-none" : "unix-none";

/** Reads a database that cannot be opened in the usual way. Yields nothing if it cannot be read either. */
function readWithoutWriting<T>(path: string, work: (store: Store) => T): T | undefined {
  let store: Store | undefined;
  try {
    store = storeOn(connect(path));
    return work(store);
  } catch {
    return undefined;
  } finally {
    store?.close();
  }
}

function connect(path: string): SqliteConnection {
  // `immutable` needs no log, but would ignore one that holds the latest records.
  const hasLog = Boolean(statSync(`${path}-wal`, { throwIfNoEntry: false })?.size);
  const db = openReadOnly(`${pathToFileURL(path)}?${hasLog ? `vfs=${WITHOUT_LOCKS}` : "immutable=1"}`);
  return {
    db,
    read(work) {
      // In this mode the log's index is built in memory.
      db.exec("PRAGMA locking_mode = EXCLUSIVE");
      refuseNewerFormat(db);
      return work();
    },
    write() {
      throw storeError("readonly");
    },
  };
}
