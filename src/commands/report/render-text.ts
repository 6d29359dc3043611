import { styleText } from "node:util";
import { printable } from "../shared/terminal.ts";
import { headlines, type ReportTable, scopeNotes, sections } from "./sections.ts";
import type { ReportSummary } from "./summary.ts";

const BAR_WIDTH = 12;

/** A line break in a label could pass for a line of the report. */
function oneLine(text: string): string {
  return printable(text).replaceAll("\n", "\ufffd");
}

function aligned(grid: readonly (readonly string[])[]): string[] {
  const width = (column: number): number => Math.max(...grid.map((row) => row[column]?.length ?? 0));
  return grid.map((row) =>
    row.map((cell, n) => (n === 0 ? cell.padEnd(width(n)) : cell.padStart(width(n)))).join("  "),
  );
}

function table({ head, rows }: ReportTable): string {
  const [heading = "", ...body] = aligned([
    head,
    ...rows.map(({ label, cells }) => [oneLine(label), ...cells]),
  ]);
  const lines = rows.map(({ share }, n) => {
    const bar = "■".repeat(Math.round(share * BAR_WIDTH));
    return `  ${body[n]}${bar && `  ${styleText("cyan", bar)}`}`;
  });
  return [`  ${styleText("dim", heading)}`, ...lines].join("\n");
}

/** `styleText` leaves the colour out under NO_COLOR, and when stdout is no terminal. */
export function renderText(summary: ReportSummary): string {
  const parts = sections(summary).map(({ title, tables, notes }) => {
    const blocks = [...tables.map(table), notes.map((note) => `  ${oneLine(note)}`).join("\n")];
    return `${styleText("bold", title)}\n${blocks.filter(Boolean).join("\n\n")}`;
  });
  return [scopeNotes(summary).map(oneLine).join("\n"), aligned(headlines(summary)).join("\n"), ...parts]
    .filter(Boolean)
    .join("\n\n");
}
