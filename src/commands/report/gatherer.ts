import type { Entry } from "../../log/reader.ts";

/** One part of the summary, gathered a line at a time in bounded memory. */
export interface Gatherer<Figures> {
  add(entry: Entry): void;
  figures(): Figures;
}
