import { errorLabel } from "../errors.ts";
import { type LineageEntry, REMOVED, type ResilientStore, type Store } from "../routing/lineage/store.ts";
import type { Notices } from "../routing/notices.ts";
import { createMemoryStore } from "./memory.ts";

const REOPEN_AFTER_MS = 5000;

/** A durable store that is allowed to fail: this process's memory covers for it, and the user is told. */
export function withMemoryFallback(
  open: () => Store,
  where: string,
  notices: Notices,
): ResilientStore & Pick<Store, "close"> {
  const memory = createMemoryStore();
  let durable: Store | undefined;
  let openAt = 0;
  /** The keys whose value in memory is newer than the store's. */
  const unsavedKeys = new Set<string>();
  /** Entries that the store missed. What it holds in their place was never sent, or was refused. */
  const unsavedEntries = new WeakSet<LineageEntry>();
  let locked = false;

  function unwritable(error: unknown): void {
    notices.raise(
      "store write",
      `Routing state cannot be saved in ${where} (${errorLabel(error)}). It is kept in memory, so a restart will cost the prompt cache.`,
    );
  }

  function connected(): Store | undefined {
    if (durable || performance.now() < openAt) return durable;
    try {
      durable = open();
    } catch (error) {
      locked = /locked|busy/i.test(errorLabel(error));
      openAt = locked ? 0 : performance.now() + REOPEN_AFTER_MS;
      unwritable(error);
    }
    return durable;
  }

  async function write<T>(work: (store: Store) => T, mayReopen = true): Promise<Awaited<T> | undefined> {
    const store = connected();
    if (!store) return undefined;
    try {
      const result = await work(store);
      notices.clear("store write", "Routing state is being saved again.");
      return result;
    } catch (error) {
      if (errorLabel(error) === REMOVED && mayReopen) {
        durable = undefined;
        await Promise.resolve()
          .then(store.close)
          .catch(() => {});
        return write(work, false);
      }
      unwritable(error);
      return undefined;
    }
  }

  async function replace(entries: readonly LineageEntry[]): Promise<void> {
    memory.replace(entries);
    for (const entry of entries) unsavedEntries.add(entry);
    await write(async (store) => {
      await store.replace(entries);
      for (const entry of entries) unsavedEntries.delete(entry);
    });
  }

  async function close(): Promise<void> {
    const store = durable;
    durable = undefined;
    openAt = Number.POSITIVE_INFINITY;
    await store?.close();
  }

  return {
    async find(hashes) {
      const remembered = memory.find(hashes);
      // Nothing shorter than what is remembered can win, so a step asks only about its newest items.
      const candidates = remembered[0] ? hashes.slice(hashes.lastIndexOf(remembered[0].hash)) : hashes;
      try {
        const store = connected();
        // A database that is only locked has records, and one made without them would hide them for good.
        if (!store && locked) return { entries: remembered, complete: false };
        const stored = (await store?.find(candidates)) ?? [];
        notices.clear("store read", "Routing state can be read again.");
        if (stored.length === 0) return { entries: remembered, complete: true };
        const newer = remembered.filter((each) => each.hash === stored[0]?.hash && unsavedEntries.has(each));
        memory.replace(stored.toReversed());
        if (newer.length > 0) void replace(newer.toReversed());
        const others = stored.filter(({ policy }) => !newer.some((each) => each.policy === policy));
        return { entries: [...newer, ...others], complete: true };
      } catch (error) {
        if (/malformed|corrupt|not a database/i.test(errorLabel(error))) {
          // Waiting will not mend it, and holding every effort for ever is worse than starting afresh.
          notices.raise(
            "store damaged",
            `${where} is damaged, so routing state is kept in memory. Delete that file, and restart.`,
          );
          await close().catch(() => {});
          return { entries: remembered, complete: true };
        }
        notices.raise(
          "store read",
          `Routing state cannot be read from ${where} (${errorLabel(error)}). Efforts stay as they are until it can.`,
        );
        return { entries: remembered, complete: false };
      }
    },
    async add(entries) {
      const [first] = entries;
      const stored = await write((store) => store.add(entries));
      if (!stored && first.permanent) return undefined;
      if (stored && stored !== first.lineage) {
        memory.replace([{ ...first, lineage: stored }]);
        return stored;
      }
      if (stored) memory.replace(entries);
      else for (const entry of entries) unsavedEntries.add(entry);
      return stored ?? memory.add(entries);
    },
    async overwrite(entries) {
      const [first] = entries;
      await replace(entries);
      return first.permanent && unsavedEntries.has(first) ? undefined : first.lineage;
    },
    replace,
    async read(key) {
      try {
        const store = connected();
        return await (store && !unsavedKeys.has(key) ? store : memory).read(key);
      } catch {
        return memory.read(key);
      }
    },
    async write(key, value) {
      memory.write(key, value);
      unsavedKeys.add(key);
      await write(async (store) => {
        await store.write(key, value);
        unsavedKeys.delete(key);
      });
    },
    close,
  };
}
