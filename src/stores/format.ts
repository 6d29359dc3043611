import { EFFORTS, type Effort, rank } from "../routing/effort.ts";
import type { Lineage } from "../routing/store.ts";

/** Every step stores all of its conversation's updates, so each is packed into one small number. */
interface Stored extends Omit<Lineage, "updates"> {
  /** For each update: ten times its distance from the one before, plus its effort's rank. */
  readonly updates: readonly number[];
}

/** The text that stores keep. This is a released format: what it once wrote must always decode. */
export function encode(lineage: Lineage): string {
  const updates = lineage.updates.map(
    ({ at, effort }, index, all) => 10 * (at - (all[index - 1]?.at ?? 0)) + rank(effort),
  );
  return JSON.stringify({ ...lineage, updates } satisfies Stored);
}

export function decode(text: string): Lineage {
  const stored = JSON.parse(text) as Stored;
  let at = 0;
  const updates = stored.updates.map((packed) => {
    at += Math.floor(packed / 10);
    return { at, effort: EFFORTS[packed % 10] as Effort };
  });
  return { ...stored, updates };
}

export function decodeNote(text: unknown): unknown {
  return typeof text === "string" ? JSON.parse(text) : undefined;
}
