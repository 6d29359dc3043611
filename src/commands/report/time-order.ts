import type { LogEntry } from "../../log/reader.ts";

export interface TimeSorter {
  add(entry: LogEntry): void;
  /** Visits the entries that are still held. */
  flush(): void;
}

/** How many lines late an entry may be, and still be put in its place. */
const WINDOW = 500;

/**
 * Visits entries in the order in which their requests arrived. A line is written once its request has ended and
 * its verdict is in, so a prompt can follow its own next step, and a parent its subagent.
 */
export function createTimeSorter(visit: (entry: LogEntry) => void): TimeSorter {
  const held: { readonly entry: LogEntry; readonly time: number }[] = [];
  let time = 0;

  function release(count: number): void {
    held.sort((a, b) => a.time - b.time);
    for (const { entry } of held.splice(0, count)) visit(entry);
  }

  return {
    add(entry) {
      // An entry with no time stays behind the one before it.
      time = entry.time ?? time;
      if (held.push({ entry, time }) === 2 * WINDOW) release(WINDOW);
    },
    flush: () => release(held.length),
  };
}
