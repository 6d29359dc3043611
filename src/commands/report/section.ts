import { whole } from "../../format.ts";
import { percentOf } from "./format.ts";
import { type LabelCounts, sum } from "./label-counts.ts";

export interface ReportRow {
  readonly label: string;
  /** From 0 to 1: the length of the row's bar. */
  readonly share: number;
  readonly cells: readonly string[];
}

export interface ReportTable {
  /** The label's heading, then each cell's. */
  readonly head: readonly string[];
  readonly rows: readonly ReportRow[];
}

/** One part of the report, which the terminal and the page both render. Its strings are not yet escaped. */
export interface ReportSection {
  readonly title: string;
  readonly tables: readonly ReportTable[];
  readonly notes: readonly string[];
}

/** A list written as `[condition && item]`. */
export type ConditionalList<T> = readonly (T | false)[];

export function section(
  title: string,
  tables: readonly ReportTable[],
  notes: ConditionalList<string> = [],
): ReportSection {
  return {
    title,
    tables: tables.filter(({ rows }) => rows.length > 0),
    notes: notes.filter((note) => note !== false),
  };
}

export function shareTable(
  heading: string,
  unit: string,
  counts: LabelCounts,
  of: number = sum(counts),
): ReportTable {
  const rows = Object.entries(counts).map(([label, n]) => ({
    label,
    share: n / of,
    cells: [whole(n), percentOf(n, of)],
  }));
  return { head: [heading, unit, "Share"], rows: of > 0 ? rows : [] };
}
