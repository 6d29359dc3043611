import { LRUCache } from "lru-cache";
import type { Lineage } from "../routing/lineage/lineage.ts";
import type { EntryBatch, LineageEntry, Store } from "../routing/lineage/store.ts";
import { decode, decodeValue, encode } from "./format.ts";

const MAX_BYTES = 16 << 20;
/** Roughly what the key and the objects around one text take. */
const OVERHEAD_BYTES = 300;
const MAX_VALUES = 10_000;

/** A store that answers at once. */
export interface MemoryStore extends Store {
  find(hashes: readonly string[]): readonly LineageEntry[];
  add(entries: EntryBatch): Lineage;
  replace(entries: readonly LineageEntry[]): void;
}

interface EncodedEntry extends Omit<LineageEntry, "lineage"> {
  readonly record: string;
}

export function createMemoryStore(maxBytes: number = MAX_BYTES): MemoryStore {
  /**
   * The entries of each hash, the newest first, and the text of each chunk. A chunk is used just after every
   * record that depends on it, so in one cache it is evicted only after them.
   */
  const cache = new LRUCache<string, readonly EncodedEntry[] | string>({
    maxSize: maxBytes,
    sizeCalculation: (held) =>
      typeof held === "string"
        ? OVERHEAD_BYTES + held.length
        : held.reduce((sum, { record }) => sum + OVERHEAD_BYTES + record.length, 0),
  });
  const values = new LRUCache<string, string>({ max: MAX_VALUES });

  function encodedAt(hash: string): readonly EncodedEntry[] {
    const held = cache.get(hash);
    return typeof held === "object" ? held : [];
  }

  function readChunk(id: string): string | undefined {
    const held = cache.get(id);
    return typeof held === "string" ? held : undefined;
  }

  function entriesAt(hash: string): LineageEntry[] {
    return encodedAt(hash).flatMap(({ record, ...entry }) => {
      const lineage = decode(record, readChunk);
      return lineage ? { ...entry, lineage } : [];
    });
  }

  const inPlaceOf = ({ hash, policy }: LineageEntry): LineageEntry | undefined =>
    entriesAt(hash).find((each) => each.policy === policy);

  function put({ hash, policy, lineage, permanent }: LineageEntry): void {
    const { record, chunks } = encode(lineage);
    const earlier = encodedAt(hash);
    const others = earlier.filter((each) => each.policy !== policy);
    permanent ||= earlier.find((each) => each.policy === policy)?.permanent;
    cache.set(hash, [{ hash, policy, record, permanent }, ...others]);
    for (const { id, text } of chunks) if (!readChunk(id)) cache.set(id, text);
    // The other entries have just been renewed too, and reading them renews their chunks.
    for (const other of others) decode(other.record, readChunk);
  }

  return {
    find: (hashes) => entriesAt(hashes.findLast((hash) => cache.has(hash)) ?? ""),
    add(entries) {
      const earlier = inPlaceOf(entries[0]);
      if (!earlier) entries.forEach(put);
      return (earlier ?? entries[0]).lineage;
    },
    replace: (entries) => entries.forEach(put),
    restore: (entries) => entries.filter((entry) => !inPlaceOf(entry)).forEach(put),
    read: (key) => decodeValue(values.get(key)),
    write: (key, value, lifeMs) => void values.set(key, JSON.stringify(value), { ttl: lifeMs }),
    close: () => cache.clear(),
  };
}
