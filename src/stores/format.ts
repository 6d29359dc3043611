import type { Lineage } from "../routing/lineage/lineage.ts";
import { parseFields } from "../values.ts";
import { type Chunk, joinUpdates, type ReadChunk, type StoredUpdates, splitUpdates } from "./chunks.ts";

/** A lineage as stores keep it. This is a released format: its names never change. */
type StoredLineage = StoredUpdates &
  Omit<Lineage, "updates" | "addedUpdate" | "dropsThinking"> & {
    readonly added?: boolean | undefined;
    readonly lenient?: boolean | undefined;
  };

export interface EncodedLineage {
  readonly record: string;
  /** What the record depends on, from the last chunk to the first. */
  readonly chunks: readonly Chunk[];
}

export function encode({ updates, addedUpdate, dropsThinking, ...rest }: Lineage): EncodedLineage {
  const { stored, chunks } = splitUpdates(updates);
  // The updates come first, because `chunkNamedBy` and Redis's scripts look for the chunk's id there.
  const record: StoredLineage = {
    ...stored,
    ...rest,
    added: addedUpdate,
    lenient: dropsThinking,
  };
  return { record: JSON.stringify(record), chunks };
}

/** Yields nothing if the record is damaged or has lost a chunk. A store then treats its place as free. */
export function decode(record: string, readChunk: ReadChunk): Lineage | undefined {
  const stored = parseFields(record) as StoredLineage | undefined;
  const isWhole = stored && Array.isArray(stored.chunk === undefined ? stored.updates : stored.tail);
  const all = isWhole && joinUpdates(stored, readChunk);
  if (!all) return undefined;
  const { updates, chunk, tail, added, lenient, ...rest } = stored;
  return { ...rest, updates: all, addedUpdate: added, dropsThinking: lenient };
}

/** The id of the last chunk that a record depends on. */
export function chunkNamedBy(record: string): string | undefined {
  return /^\{"chunk":"([^"]+)"/.exec(record)?.[1];
}

export function decodeValue(text: unknown): unknown {
  return typeof text === "string" ? JSON.parse(text) : undefined;
}
