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
import { lostEntries } from "./lost-entries.ts";
import { createMemoryStore } from "./memory.ts";
import { withPostponedWrites } from "./postpone-writes.ts";
import { supervise } from "./supervise.ts";

/** More than memory holds. */
const MAX_UNSAVED = 60_000;

/** In place of a write's number: the entry is to be saved only if its place is still free. */
const IF_FREE = 0;

/** A restart or a failover is over within this. Counted from the outage's start, so a long one delays only once. */
const SHORT_OUTAGE_MS = 10_000;
const ASK_AGAIN_MS = 100;

const placeOf = ({ hash, policy }: LineageEntry): string => `entry ${hash} ${policy}`;
const placeOfValue = (key: string): string => `value ${key}`;

export interface FallbackOptions {
  /**
   * No other process decides the same request, so memory can tell which writer is first. A new record is then
   * saved while its request is on the way, unless it is permanent, and `recall` answers.
   */
  readonly soleWriter?: boolean | undefined;
}

/** A durable store that is allowed to fail: this process's memory covers for it, and the user is told. */
export function withMemoryFallback(
  open: () => Store,
  where: string,
  notices: Notices,
  { soleWriter }: FallbackOptions = {},
): ResilientStore & Pick<Store, "close"> {
  const memory = createMemoryStore();
  const durable = withPostponedWrites(supervise(open, where, notices));
  /**
   * The places where memory is newer than the store, whose entry there was never sent, or was refused. Each has
   * the number of its latest write, so that the success of an earlier one does not clear it.
   */
  const unsaved = new LRUCache<string, number>({ maxSize: MAX_UNSAVED, sizeCalculation: () => 1 });
  let writes = 0;

  function markUnsaved(places: readonly string[]): number {
    writes++;
    for (const place of places) unsaved.set(place, writes);
    return writes;
  }

  /** Writes what memory has already, and returns whether that worked. */
  async function save(
    places: readonly string[],
    work: (store: Store) => unknown,
    write = durable.write,
  ): Promise<boolean> {
    const number = markUnsaved(places);
    const { kind } = await write(work);
    if (kind !== "done") return false;
    for (const place of places) if (unsaved.peek(place) === number) unsaved.delete(place);
    return true;
  }

  function addAndSaveLater(entries: EntryBatch): Lineage {
    const lineage = memory.add(entries);
    if (lineage === entries[0].lineage)
      void save(entries.map(placeOf), (store) => store.replace(entries), durable.writeSoon);
    return lineage;
  }

  function replace(entries: readonly LineageEntry[]): Promise<boolean> {
    memory.replace(entries);
    return save(entries.map(placeOf), (store) => store.replace(entries));
  }

  function rememberSaved(entries: readonly LineageEntry[]): void {
    memory.replace(entries);
    if (unsaved.size > 0) for (const entry of entries) unsaved.delete(placeOf(entry));
  }

  /** Brings memory and the store into line on one history, and returns its entries. */
  function reconcile(hash: string, stored: readonly LineageEntry[]): LineageEntry[] {
    // Another process has decided the same request since, so the client retried there.
    for (const entry of stored) if (unsaved.peek(placeOf(entry)) === IF_FREE) unsaved.delete(placeOf(entry));
    const newer = unsaved.size > 0 ? memory.find([hash]).filter((each) => unsaved.has(placeOf(each))) : [];
    const others = stored.filter(({ policy }) => !newer.some((each) => each.policy === policy));
    memory.replace(others.toReversed());
    if (newer.length > 0) void replace(newer.toReversed());
    return [...newer, ...others];
  }

  async function find(hashes: readonly string[]): Promise<FoundEntries> {
    const remembered = memory.find(hashes);
    const [known] = remembered;
    // Nothing shorter than what is remembered can win, so a step asks only about its newest items.
    const candidates = known ? hashes.slice(hashes.lastIndexOf(known.hash)) : hashes;
    const outcome = await durable.read((store) => store.find(candidates));
    if (outcome.kind !== "done") return { entries: remembered, complete: outcome.kind === "no_store" };

    const [stored] = outcome.value;
    if (stored) return { entries: reconcile(stored.hash, outcome.value), complete: true };
    // The store was flushed or deleted, or it missed some writes.
    if (known) void durable.write((store) => store.restore(lostEntries(memory, hashes)));
    return { entries: remembered, complete: true };
  }

  return {
    find,
    recall: (hashes) => (soleWriter ? memory.find(hashes) : []),
    async findAfterOutage(hashes, signal) {
      // Fixed now, since a read that keeps failing while others work would otherwise wait for ever.
      const deadline = performance.now() + SHORT_OUTAGE_MS - durable.unreadableForMs();
      for (;;) {
        const found = await find(hashes);
        if (found.complete || signal.aborted || performance.now() >= deadline) return found;
        await sleep(ASK_AGAIN_MS);
      }
    },
    async add(entries) {
      const [first] = entries;
      if (soleWriter && !first.permanent) return addAndSaveLater(entries);
      const outcome = await durable.write((store) => store.add(entries));
      if (outcome.kind === "done") {
        const lineage = outcome.value;
        rememberSaved(lineage === first.lineage ? entries : [{ ...first, lineage }]);
        return lineage;
      }
      if (first.permanent) return undefined;
      const lineage = memory.add(entries);
      if (lineage === first.lineage) {
        markUnsaved(entries.map(placeOf));
        unsaved.set(placeOf(first), IF_FREE);
      }
      return lineage;
    },
    async overwrite(entries) {
      const [first] = entries;
      return (await replace(entries)) || !first.permanent ? first.lineage : undefined;
    },
    replace: async (entries) => void (await replace(entries)),
    async read(key) {
      if (unsaved.has(placeOfValue(key))) return memory.read(key);
      const outcome = await durable.readQuietly((store) => store.read(key));
      return outcome.kind === "done" ? outcome.value : memory.read(key);
    },
    async write(key, value, lifeMs) {
      memory.write(key, value, lifeMs);
      await save([placeOfValue(key)], (store) => store.write(key, value, lifeMs));
    },
    close: durable.close,
  };
}
