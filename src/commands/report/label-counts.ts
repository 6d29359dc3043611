import { isEffort, rank } from "../../routing/effort.ts";

const MAX_LABELS = 100;

/** Stands for a label that the log does not give. */
export const UNKNOWN = "(unknown)";

export type LabelCounts = Record<string, number>;

/** The key under which `label` is kept. Clients choose model names, so past a limit new ones share a key. */
export function boundedKey(
  map: ReadonlyMap<string, unknown>,
  label: string | null,
  max: number = MAX_LABELS,
): string {
  if (label === null) return UNKNOWN;
  return map.size < max || map.has(label) || isEffort(label) ? label : "(other)";
}

/** Adds one to the count of `label`. */
export function incrementCount(map: Map<string, number>, label: string | null): void {
  const key = boundedKey(map, label);
  map.set(key, (map.get(key) ?? 0) + 1);
}

export function sortByCount(map: ReadonlyMap<string, number>): LabelCounts {
  return Object.fromEntries([...map].sort(([, a], [, b]) => b - a));
}

export function sortByEffort<T>(byEffort: Iterable<readonly [string, T]>): Record<string, T> {
  const place = (label: string): number => (isEffort(label) ? rank(label) : Number.MAX_SAFE_INTEGER);
  return Object.fromEntries([...byEffort].sort(([a], [b]) => place(a) - place(b)));
}

export function sum(counts: LabelCounts): number {
  return Object.values(counts).reduce((total, each) => total + each, 0);
}
