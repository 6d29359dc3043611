import type { FoundEntries, LineageEntry, ResilientStore } from "./store.ts";

/**
 * A read that is worth a wait. If the store fails, what this process remembers serves only if it `isEnough`, and
 * otherwise a short outage is waited out.
 */
export async function findOrWait(
  store: ResilientStore,
  hashes: readonly string[],
  signal: AbortSignal,
  isEnough: (remembered: LineageEntry) => boolean,
): Promise<FoundEntries> {
  const found = await store.find(hashes);
  const [remembered] = found.entries;
  return found.complete || (remembered && isEnough(remembered))
    ? found
    : store.findAfterOutage(hashes, signal);
}
