import type { Lineage } from "./lineage.ts";

export interface LineageEntry {
  /** Names a history. */
  readonly hash: string;
  /** A digest of the settings that the decision was made under, or `NO_DECISION`. */
  readonly policy: string;
  readonly lineage: Lineage;
  /** It never expires, even if it is overwritten, and it is on disk before a write of it returns. */
  readonly permanent?: boolean | undefined;
}

/** The policy of an entry that holds no decision, but only what a branch from that history takes over. */
export const NO_DECISION = "";

/** The entries of one write. The first is the decision, and the rest come along with it. */
export type EntryBatch = readonly [LineageEntry, ...LineageEntry[]];

type Awaitable<T> = T | Promise<T>;

export const DAY_MS: number = 24 * 60 * 60 * 1000;

/** How long an entry that is not permanent outlives its last use. */
export const LINEAGE_LIFE_DAYS = 180;

/** Small JSON values that belong to no history. */
export interface KeyValueStore {
  read(key: string): Awaitable<unknown>;
  /** `undefined` removes the value. Without `lifeMs`, it is kept for ever. */
  write(key: string, value: unknown, lifeMs?: number): Awaitable<void>;
}

/** What each kind of storage implements. Any method may fail. */
export interface Store extends KeyValueStore {
  /** The entries of the last of `hashes` that has any, the one written last first. Renews that one's life. */
  find(hashes: readonly string[]): Awaitable<readonly LineageEntry[]>;
  /**
   * The first writer wins. If the first entry's place is taken, stores nothing and returns what stands there.
   * Otherwise stores all of the entries, and returns the first one's own lineage object.
   */
  add(entries: EntryBatch): Awaitable<Lineage>;
  replace(entries: readonly LineageEntry[]): Awaitable<void>;
  /** Stores those of the entries whose place is free. */
  restore(entries: readonly LineageEntry[]): Awaitable<void>;
  close(): Awaitable<void>;
}

export interface FoundEntries {
  readonly entries: readonly LineageEntry[];
  /** False if the store could not be read, so that these come from this process's memory alone. */
  readonly complete: boolean;
}

/** A store as the router uses it. It never fails, but says when it could answer only from memory. */
export interface ResilientStore extends KeyValueStore {
  find(hashes: readonly string[]): Promise<FoundEntries>;
  /** As `find`, but from memory alone. Yields nothing where another process may share a conversation's turn. */
  recall(hashes: readonly string[]): readonly LineageEntry[];
  /** As `find`, but tries again until the store answers, its outage proves long, or `signal` aborts. */
  findAfterOutage(hashes: readonly string[], signal: AbortSignal): Promise<FoundEntries>;
  /** As a store's, but yields nothing if the first entry is permanent and could not be saved. */
  add(entries: EntryBatch): Promise<Lineage | undefined>;
  /** Like `add`, but takes the place even if it is taken. */
  overwrite(entries: EntryBatch): Promise<Lineage | undefined>;
  /** For what has gone out already. If it cannot be saved, it is kept in memory and saved later. */
  replace(entries: readonly LineageEntry[]): Promise<void>;
}
