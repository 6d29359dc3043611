import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Lineage } from "../routing/lineage/lineage.ts";
import type {
  EntryBatch,
  FoundEntries,
  LineageEntry,
  ResilientStore,
  Store,
} from "../routing/lineage/store.ts";
import type { Notices } from "../routing/notices.ts";
import { createMemoryStore } from "./memory.ts";
import { watchStore } from "./watch-store.ts";

const MAX_UNSAVED = 10_000;
/** Enough for an undo of some turns, and few enough for one quick write. */
const HASHES_TO_RESTORE = 200;
const ASK_AGAIN_MS = 100;

const keyOf = ({ hash, policy }: LineageEntry): string => `entry ${hash} ${policy}`;

export interface FallbackOptions {
  /**
   * No other process decides the same request, so memory can tell which writer is first. A new record is then
   * saved while its request is on the way, unless it is permanent, and `recall` answers.
   */
  readonly soleWriter?: boolean | undefined;
}

/**
 * A write-through cache before a store that may fail. Reads believe the store, except where it lacks an entry
 * or has missed its latest write. There they take memory's, and save it again.
 */
export function withMemoryFallback(
  open: () => Store,
  where: string,
  notices: Notices,
  { soleWriter }: FallbackOptions = {},
): ResilientStore & Pick<Store, "close"> {
  const memory = createMemoryStore();
  const store = watchStore(open(), where, notices);
  const unsaved = new LRUCache<string, true>({ max: MAX_UNSAVED });
  /** The sole writer's new records, which wait for the end of this turn of the event loop. */
  const postponed: EntryBatch[] = [];

  /** Writes what memory has already, and returns whether that worked. */
  async function save(keys: readonly string[], write: (store: Store) => unknown): Promise<boolean> {
    for (const key of keys) unsaved.set(key, true);
    const { ok } = await store.write(write);
    for (const key of keys) {
      if (ok) unsaved.delete(key);
      // Again, since an earlier write's success may have cleared it meanwhile.
      else unsaved.set(key, true);
    }
    return ok;
  }

  function savePostponed(): void {
    for (const entries of postponed.splice(0)) void save(entries.map(keyOf), (to) => to.replace(entries));
  }

  function replace(entries: readonly LineageEntry[]): Promise<boolean> {
    // Or a postponed record would overwrite its own correction.
    savePostponed();
    memory.replace(entries);
    return save(entries.map(keyOf), (to) => to.replace(entries));
  }

  async function add(entries: EntryBatch): Promise<Lineage | undefined> {
    savePostponed();
    const [first] = entries;
    if (soleWriter && !first.permanent) {
      const lineage = memory.add(entries);
      if (lineage === first.lineage) postponed.push(entries);
      setImmediate(savePostponed);
      return lineage;
    }
    const added = await store.write((to) => to.add(entries));
    // Not marked as unsaved: if another process takes the place meanwhile, the client has retried there.
    if (!added.ok) return first.permanent ? undefined : memory.add(entries);
    memory.replace(added.value === first.lineage ? entries : [{ ...first, lineage: added.value }]);
    return added.value;
  }

  async function find(hashes: readonly string[]): Promise<FoundEntries> {
    savePostponed();
    const remembered = memory.find(hashes);
    const known = remembered[0] ? hashes.lastIndexOf(remembered[0].hash) : 0;
    // Nothing shorter than what is remembered can win, so a step asks only about its newest items.
    const found = await store.read((from) => from.find(hashes.slice(known)));
    if (!found.ok) return { entries: remembered, complete: false };
    if (found.value[0]) return { entries: merge(found.value[0].hash, found.value), complete: true };
    if (remembered[0]) restore(hashes.slice(0, known + 1));
    return { entries: remembered, complete: true };
  }

  /** Brings memory and the store into line on one history, and returns its entries. */
  function merge(hash: string, stored: readonly LineageEntry[]): LineageEntry[] {
    const isIn = (entries: readonly LineageEntry[], { policy }: LineageEntry): boolean =>
      entries.some((each) => each.policy === policy);
    const ours = memory.find([hash]).filter((entry) => unsaved.has(keyOf(entry)) || !isIn(stored, entry));
    const theirs = stored.filter((entry) => !isIn(ours, entry));
    memory.replace(theirs.toReversed());
    if (ours.length > 0) void replace(ours.toReversed());
    return [...ours, ...theirs];
  }

  /** Writes back a conversation that the store has lost, or whose latest writes it missed. */
  function restore(hashes: readonly string[]): void {
    const entries = hashes.slice(-HASHES_TO_RESTORE).flatMap((hash) => memory.find([hash]).toReversed());
    // This process may never have seen the record that kept Claude's updates for ever, so the latest takes its part.
    const lasting = entries.map((entry) =>
      entry === entries.at(-1) ? { ...entry, permanent: true } : entry,
    );
    void store.write((to) => to.restore(lasting));
  }

  return {
    find,
    recall: (hashes) => (soleWriter ? memory.find(hashes) : []),
    async findAfterOutage(hashes, signal) {
      let found = await find(hashes);
      // Fixed now, since a read that keeps failing while others work would otherwise wait for ever.
      const deadline = store.expectedBackBy();
      while (!found.complete && !signal.aborted && performance.now() < deadline) {
        await sleep(ASK_AGAIN_MS);
        found = await find(hashes);
      }
      return found;
    },
    add,
    async overwrite(entries) {
      const [first] = entries;
      return (await replace(entries)) || !first.permanent ? first.lineage : undefined;
    },
    replace: async (entries) => void (await replace(entries)),
    async read(key) {
      if (unsaved.has(key)) return memory.read(key);
      const found = await store.readQuietly((from) => from.read(key));
      return found.ok ? found.value : memory.read(key);
    },
    async write(key, value, lifeMs) {
      memory.write(key, value, lifeMs);
      await save([key], (to) => to.write(key, value, lifeMs));
    },
    close() {
      savePostponed();
      return store.close();
    },
  };
}
