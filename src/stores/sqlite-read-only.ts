import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { openReadOnly } from "#sqlite";
import type { Store } from "../routing/lineage/store.ts";
import { storeError } from "./failure.ts";
import { refuseNewerFormat, type SqliteConnection } from "./sqlite-connection.ts";
import { storeOn } from "./sqlite-queries.ts";

// Even to read, SQLite creates a write-ahead log and an index of it, so it cannot open a database on a full or
// read-only disk. The two ways around that take no lock, and so a connection lasts for one read.

const WITHOUT_LOCKS = process.platform === "win32" ? "win32-none" : "unix-none";

/** Reads a database that cannot be opened in the usual way. Yields nothing if it cannot be read either. */
export function readWithoutWriting<T>(path: string, work: (store: Store) => T): T | undefined {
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
