import { LRUCache } from "lru-cache";
import type { Lineage } from "../routing/lineage/lineage.ts";
import type { EntryBatch, LineageEntry, Store } from "../routing/lineage/store.ts";
import { decodeValue } from "./format.ts";

const MAX_BYTES = 16 << 20;
const MAX_VALUES = 10_000;

/** A store that answers at once. */
export interface MemoryStore extends Store {
  find(hashes: readonly string[]): readonly LineageEntry[];
  add(entries: EntryBatch): Lineage;
  replace(entries: readonly LineageEntry[]): void;
}

export function createMemoryStore(): MemoryStore {
  /** The entries of each hash, the newest first. */
  const byHash = new LRUCache<string, readonly LineageEntry[]>({
    maxSize: MAX_BYTES,
    sizeCalculation: (entries) =>
      entries.reduce((sum, entry) => sum + 400 + 48 * entry.lineage.updates.length, 0),
  });
  const values = new LRUCache<string, string>({ max: MAX_VALUES });

  function put(entry: LineageEntry): void {
    const others = byHash.get(entry.hash)?.filter((each) => each.policy !== entry.policy) ?? [];
    byHash.set(entry.hash, [entry, ...others]);
  }

  return {
    find: (hashes) => byHash.get(hashes.findLast((hash) => byHash.has(hash)) ?? "") ?? [],
    add(entries) {
      const [first] = entries;
      const earlier = byHash.get(first.hash)?.find((each) => each.policy === first.policy);
      if (!earlier) entries.forEach(put);
      return (earlier ?? first).lineage;
    },
    replace: (entries) => entries.forEach(put),
    read: (key) => decodeValue(values.get(key)),
    write: (key, value) => void values.set(key, JSON.stringify(value)),
    close: () => byHash.clear(),
  };
}
