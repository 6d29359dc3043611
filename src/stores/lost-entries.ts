import type { LineageEntry } from "../routing/lineage/store.ts";
import type { MemoryStore } from "./memory.ts";

/** Enough for an undo of some turns, and few enough for one quick write. */
const MAX_RESTORED = 64;

/** The latest entries that memory has of a conversation which the store has lost, the oldest first. */
export function lostEntries(memory: MemoryStore, hashes: readonly string[]): LineageEntry[] {
  const entries: LineageEntry[] = [];
  for (const hash of hashes.toReversed()) {
    if (entries.length >= MAX_RESTORED) break;
    entries.push(...memory.find([hash]));
  }

  // Of Claude's entries only those that add an update are permanent, and this process may never have seen them.
  // So the latest entry takes over their part, unless the conversation is seen to let its updates expire.
  const [latest] = entries;
  const updatesMayExpire = entries.some(({ lineage, permanent }) => lineage.addedUpdate && !permanent);
  if (latest && latest.lineage.updates.length > 0 && !updatesMayExpire)
    entries[0] = { ...latest, permanent: true };
  return entries.reverse();
}
