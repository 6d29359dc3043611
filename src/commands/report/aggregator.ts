import type { LogEntry } from "../../log/reader.ts";

/** A log entry, with what several parts of the summary need to know of it. */
export interface ReportEntry extends LogEntry {
  readonly costUsd: number | null;
  /** The session, or for a subagent the session at the top of its chain of parents. */
  readonly rootSession: string | null;
}

/** Computes one part of the summary, a log entry at a time and in bounded memory. */
export interface Aggregator<Figures> {
  add(entry: ReportEntry): void;
  /** Called after the last entry. */
  figures(): Figures;
}

/** How many conversations, or turns, an aggregator follows at a time. */
export const MAX_FOLLOWED = 10_000;
