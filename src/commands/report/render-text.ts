import { styleText } from "node:util";
import { tableLines } from "../../format.ts";
import { printable } from "../shared/terminal.ts";
import { comparisonSection, comparisonSentence } from "./comparison-section.ts";
import type { ReportSection, ReportTable } from "./section.ts";
import { headlines, scopeNotes, sections } from "./sections.ts";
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

function sectionText({ title, tables, notes }: ReportSection): string {
  const blocks = [...tables.map(table), notes.map((note) => `  ${oneLine(note)}`).join("\n")];
  return `${styleText("bold", title)}\n${blocks.filter(Boolean).join("\n\n")}`;
}

/** `styleText` leaves the colour out under NO_COLOR, and when stdout is no terminal. */
export function renderText(summary: ReportSummary): string {
  const { comparison } = summary;
  return [
    comparison && styleText("bold", comparisonSentence(comparison)),
    comparison && sectionText(comparisonSection(comparison)),
    scopeNotes(summary).map(oneLine).join("\n"),
    tableLines(headlines(summary), "right").join("\n"),
    ...sections(summary).map(sectionText),
  ]
    .filter(Boolean)
    .join("\n\n");
}
