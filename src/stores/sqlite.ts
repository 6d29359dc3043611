import type { Store } from "../routing/lineage/store.ts";
import { failureOf } from "./failure.ts";
import { connectSqlite } from "./sqlite-connection.ts";
import { storeOn } from "./sqlite-queries.ts";
import { readWithoutWriting } from "./sqlite-read-only.ts";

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
