import { LRUCache } from "lru-cache";
import { digest } from "../routing/digest.ts";
import type { Effort } from "../routing/effort.ts";
import type { Update } from "../routing/read/conversation.ts";

// Every step's record holds all of its conversation's updates, which would take quadratic space. So each full
// run of 64 is stored once, as a chunk that names the chunk before it. A list of 130 updates is:
//
//   record { chunk: B, tail: [2 updates] } ─▶ B { chunk: A, tail: [64 updates] } ─▶ A { updates: [64 updates] }
//
// A chunk's id is a digest of its text, so it never changes, and forks share the chunks that they have in common.

const CHUNK_LENGTH = 64;
const CACHED_CHUNKS = 2000;

/**
 * A list of updates as stores keep it. This is a released format. Each update is one number: ten times its
 * distance from the one before in the same array, plus its effort's code.
 */
export type StoredUpdates =
  | { readonly updates: readonly number[]; readonly chunk?: undefined; readonly tail?: undefined }
  /** It has no `updates`, so that a version without chunks fails on it and cannot take the tail for the whole. */
  | { readonly updates?: undefined; readonly chunk: string; readonly tail: readonly number[] };

export interface Chunk {
  /** `<group>:<digest>`. All chunks that descend from one first chunk have the same group. */
  readonly id: string;
  readonly previousId: string | undefined;
  readonly text: string;
  readonly updates: readonly Update[];
}

/** Gives the stored text of the chunk with this id, if there is one. */
export type ReadChunk = (id: string) => string | undefined;

/** Stored, so never renumbered. A new effort takes the next free digit, wherever it falls on the scale. */
const CODES: Readonly<Record<Effort, number>> = { none: 0, low: 1, medium: 2, high: 3, xhigh: 4, max: 5 };
const EFFORT_OF = new Map(Object.entries(CODES).map(([effort, code]) => [code, effort]));

// A step reads a list and writes it back a little longer. With these, it parses and hashes only what is new.
const byId = new LRUCache<string, Chunk>({ max: CACHED_CHUNKS });
const byFirstUpdate = new WeakMap<Update, Chunk>();

/** What a record holds of a list, and the chunks that hold the rest, from the last to the first. */
export function splitUpdates(updates: readonly Update[]): { stored: StoredUpdates; chunks: Chunk[] } {
  const chunks: Chunk[] = [];
  let start = 0;
  for (; start + CHUNK_LENGTH <= updates.length; start += CHUNK_LENGTH)
    chunks.push(chunkOf(chunks.at(-1)?.id, updates.slice(start, start + CHUNK_LENGTH)));
  return { stored: pack(chunks.at(-1)?.id, updates.slice(start)), chunks: chunks.reverse() };
}

/** The whole list, or nothing if a chunk is missing or damaged. Reads the chunks from the last to the first. */
export function joinUpdates(stored: StoredUpdates, readChunk: ReadChunk): Update[] | undefined {
  const parts: (readonly Update[])[] = [unpack(stored)];
  for (let id = stored.chunk; id !== undefined; ) {
    const chunk = parseChunk(id, readChunk(id));
    if (!chunk) return undefined;
    parts.push(chunk.updates);
    id = chunk.previousId;
  }
  // Many times faster than `flat`.
  return ([] as Update[]).concat(...parts.reverse());
}

export function isIntactChunk(id: string, text: string): boolean {
  return id.endsWith(`:${digest(text)}`);
}

function chunkOf(previousId: string | undefined, updates: readonly Update[]): Chunk {
  const known = updates[0] && byFirstUpdate.get(updates[0]);
  if (known && known.previousId === previousId && known.updates.every((each, at) => each === updates[at]))
    return known;
  const text = JSON.stringify(pack(previousId, updates));
  const hash = digest(text);
  return cache({ id: `${(previousId ?? hash).slice(0, 8)}:${hash}`, previousId, text, updates });
}

function parseChunk(id: string, text: string | undefined): Chunk | undefined {
  if (text === undefined) return undefined;
  const known = byId.get(id);
  if (known?.text === text) return known;
  if (!isIntactChunk(id, text)) return undefined;
  const stored = JSON.parse(text) as StoredUpdates;
  return cache({ id, previousId: stored.chunk, text, updates: unpack(stored) });
}

function cache(chunk: Chunk): Chunk {
  byId.set(chunk.id, chunk);
  if (chunk.updates[0]) byFirstUpdate.set(chunk.updates[0], chunk);
  return chunk;
}

function pack(chunk: string | undefined, updates: readonly Update[]): StoredUpdates {
  const packed = updates.map(
    ({ at, effort }, index) => 10 * (at - (updates[index - 1]?.at ?? 0)) + CODES[effort],
  );
  return chunk === undefined ? { updates: packed } : { chunk, tail: packed };
}

function unpack(stored: StoredUpdates): Update[] {
  let at = 0;
  return (stored.chunk === undefined ? stored.updates : stored.tail).map((each) => {
    const distance = Math.floor(each / 10);
    at += distance;
    return { at, effort: EFFORT_OF.get(each - 10 * distance) as Effort };
  });
}
