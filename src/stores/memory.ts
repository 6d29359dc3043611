import { LRUCache } from "lru-cache";
import type { Entry, Lineage, Store } from "../routing/lineage/store.ts";

import { decodeNote } from "./format.ts";

const MAX_BYTES = 16 << 20;
const MAX_NOTES = 10_000;

/** A store that answers at once. */
export interface MemoryStore extends Store {
  find(hashes: readonly string[], policy: string): Entry | undefined;
  add(entries: readonly [Entry, ...Entry[]]): Lineage;
  replace(entries: readonly Entry[]): void;
}

export function createMemoryStore(): MemoryStore {
  /** The entries of each hash, the one used last at the end. */
  const byHash = new LRUCache<string, readonly Entry[]>({
    maxSize: MAX_BYTES,
    sizeCalculation: (entries) =>
      entries.reduce((sum, entry) => sum + 400 + 48 * entry.lineage.updates.length, 0),
  });

  const notes = new LRUCache<string, string>({ max: MAX_NOTES });

  function use(entry: Entry): Entry {
    const others = byHash.get(entry.hash)?.filter((each) => each.policy !== entry.policy) ?? [];
    byHash.set(entry.hash, [...others, entry]);
    return entry;
  }

  const standing = (hash: string, policy: string): Entry | undefined =>
    byHash.get(hash)?.find((each) => each.policy === policy);

  return {
    find(hashes, policy) {
      const hash = hashes.findLast((each) => byHash.has(each));
      const entry = hash === undefined ? undefined : (standing(hash, policy) ?? byHash.get(hash)?.at(-1));
      return entry && use(entry);
    },
    add(entries) {
      const [first] = entries;
      const rival = standing(first.hash, first.policy);
      if (!rival) entries.filter(({ hash, policy }) => !standing(hash, policy)).forEach(use);
      return (rival ?? first).lineage;
    },
    replace: (entries) => entries.forEach(use),
    read: (key) => decodeNote(notes.get(key)),
    write: (key, value) => void notes.set(key, JSON.stringify(value)),
    close: () => byHash.clear(),
  };
}
