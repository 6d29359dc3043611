import type { LogEntry } from "../../log/reader.ts";

/** Computes one part of the summary, a log entry at a time and in bounded memory. */
export interface Aggregator<Figures> {
  add(entry: LogEntry): void;
  figures(): Figures;
}
