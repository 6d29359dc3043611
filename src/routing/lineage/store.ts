import type { Effort } from "../effort.ts";
import type { Update } from "../wire.ts";

export interface Verdict {
  readonly effort: Effort;
  readonly confidence: number | null;
}

/** What the router added to one history. Its shape is part of the stored format. */
export interface Lineage {
  /** The request-level effort, or empty for none. */
  readonly base: string;
  readonly updates: readonly Update[];
  /** The last update is this decision's own. */
  readonly added?: boolean | undefined;
  /** Earlier updates are lost, so the upstream is asked to drop the thinking that was signed against them. */
  readonly lenient?: boolean | undefined;
  /** The conversation's latest verdict. */
  readonly verdict?: Verdict | undefined;
  /** That verdict is this step's own and no guess fell short of it, so the next step may be guessed from it. */
  readonly settled?: boolean | undefined;
}

export interface Entry {
  readonly hash: string;
  readonly policy: string;
  readonly lineage: Lineage;
  /** It never expires, and is on disk before a write of it returns. */
  readonly permanent?: boolean | undefined;
}

type Awaitable<T> = T | Promise<T>;

/** The `code` of a store's error when it has been deleted, and should be opened anew. */
export const REMOVED = "removed";

export const LINEAGE_LIFE_MS: number = 180 * 24 * 60 * 60 * 1000;

/** Small JSON values that belong to no history. */
export interface Notes {
  read(key: string): Awaitable<unknown>;
  /** `undefined` removes the note. */
  write(key: string, value: unknown): Awaitable<void>;
}

export interface Store extends Notes {
  /**
   * The entry at the last of `hashes` that has any: the one under `policy`, else the one used last.
   * Finding an entry counts as using it.
   */
  find(hashes: readonly string[], policy: string): Awaitable<Entry | undefined>;
  /**
   * The first writer wins. If the first entry's place is taken, stores nothing and returns what stands there.
   * Otherwise stores each entry whose place is free, and returns the first one's own lineage object.
   */
  add(entries: readonly [Entry, ...Entry[]]): Awaitable<Lineage>;
  replace(entries: readonly Entry[]): Awaitable<void>;
  close(): Awaitable<void>;
}

/** A store that also tells when its answer is only what this process remembers. */
export interface Records extends Pick<Store, "replace"> {
  /** As a store's, but yields nothing if the first entry is to last and could not be saved. */
  add(entries: readonly [Entry, ...Entry[]]): Promise<Lineage | undefined>;
  find(hashes: readonly string[], policy: string): Promise<{ entry: Entry | undefined; complete: boolean }>;
}
