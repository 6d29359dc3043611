import { styleText } from "node:util";
import { tableLines } from "../../format.ts";
import { printable } from "../shared/terminal.ts";
import { headlines, type ReportTable, scopeNotes, sections } from "./sections.ts";
import type { ReportSummary } from "./summary.ts";

const BAR_WIDTH = 12;

/** A line break in a label could pass for a line of the report. */
function oneLine(text: string): string {
  return printable(text).replaceAll("\n", "\ufffd");
}

function table({ head, rows }: ReportTable): string {
  const [heading = "", ...body] = tableLines(
    [head, ...rows.map(({ label, cells }) => [oneLine(label), ...cells])],
    "right",
  );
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
  return [
    scopeNotes(summary).map(oneLine).join("\n"),
    tableLines(headlines(summary), "right").join("\n"),
    ...parts,
  ]
    .filter(Boolean)
    .join("\n\n");
}
