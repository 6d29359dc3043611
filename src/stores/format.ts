import type { Effort } from "../routing/effort.ts";
import type { Lineage } from "../routing/lineage/store.ts";

/** Every step stores all of its conversation's updates, so each is packed into one small number. */
interface Stored extends Omit<Lineage, "updates"> {
  /** For each update: ten times its distance from the one before, plus its effort's code. */
  readonly updates: readonly number[];
}

/** Stored, so never renumbered. A new effort takes the next free digit, wherever it falls on the scale. */
const CODES: Readonly<Record<Effort, number>> = { none: 0, low: 1, medium: 2, high: 3, xhigh: 4, max: 5 };
const EFFORT_OF = new Map(Object.entries(CODES).map(([effort, code]) => [code, effort]));

/** The text that stores keep. This is a released format: what it once wrote must always decode. */
export function encode(lineage: Lineage): string {
  const updates = lineage.updates.map(
    ({ at, effort }, index, all) => 10 * (at - (all[index - 1]?.at ?? 0)) + CODES[effort],
  );
  return JSON.stringify({ ...lineage, updates } satisfies Stored);
}

export function decode(text: string): Lineage {
  const stored = JSON.parse(text) as Stored;
  let at = 0;
  const updates = stored.updates.map((packed) => {
    at += Math.floor(packed / 10);
    return { at, effort: EFFORT_OF.get(packed % 10) as Effort };
  });
  return { ...stored, updates };
}

export function decodeNote(text: unknown): unknown {
  return typeof text === "string" ? JSON.parse(text) : undefined;
}
