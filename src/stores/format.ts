import type { Effort } from "../routing/effort.ts";
import type { Lineage } from "../routing/lineage/lineage.ts";

/** A lineage as stores keep it. This is a released format: its names never change. */
interface StoredLineage extends Omit<Lineage, "updates" | "addedUpdate" | "dropsThinking"> {
  /**
   * Every step stores all of its conversation's updates, so each is packed into one small number: ten times
   * its distance from the one before, plus its effort's code.
   */
  readonly updates: readonly number[];
  readonly added?: boolean | undefined;
  readonly lenient?: boolean | undefined;
}

/** Stored, so never renumbered. A new effort takes the next free digit, wherever it falls on the scale. */
const CODES: Readonly<Record<Effort, number>> = { none: 0, low: 1, medium: 2, high: 3, xhigh: 4, max: 5 };
const EFFORT_OF = new Map(Object.entries(CODES).map(([effort, code]) => [code, effort]));

export function encode({ updates, addedUpdate, dropsThinking, ...rest }: Lineage): string {
  const stored: StoredLineage = {
    ...rest,
    updates: updates.map(
      ({ at, effort }, index) => 10 * (at - (updates[index - 1]?.at ?? 0)) + CODES[effort],
    ),
    added: addedUpdate,
    lenient: dropsThinking,
  };
  return JSON.stringify(stored);
}

export function decode(text: string): Lineage {
  const { updates: packed, added, lenient, ...rest } = JSON.parse(text) as StoredLineage;
  let at = 0;
  const updates = packed.map((each) => {
    at += Math.floor(each / 10);
    return { at, effort: EFFORT_OF.get(each % 10) as Effort };
  });
  return { ...rest, updates, addedUpdate: added, dropsThinking: lenient };
}

export function decodeValue(text: unknown): unknown {
  return typeof text === "string" ? JSON.parse(text) : undefined;
}
