import { styleText } from "node:util";
import { tableLines } from "../../format.ts";
import { printable } from "../shared/terminal.ts";
import {
  comparisonSection,
  dearestSection,
  detailSections,
  effortSection,
  keyFigures,
  quotaSection,
  type ReportSection,
  type ReportTable,
  scopeOf,
} from "./sections.ts";
import type { ReportSummary } from "./summary.ts";

/** A line break in a label could pass for a line of the report. */
function oneLine(text: string): string {
  return printable(text).replaceAll("\n", "\ufffd");
}

function tableText({ head, rows }: ReportTable): string {
  const [heading = "", ...body] = tableLines([head, ...rows.map((row) => row.map(oneLine))], "right");
  return [styleText("dim", heading), ...body].join("\n");
}

function sectionText({ tables, notes }: ReportSection): string {
  const blocks = [...tables.map(tableText), notes.map(oneLine).join("\n")];
  return blocks.filter(Boolean).join(tables.length > 1 ? "\n\n" : "\n");
}

/** `styleText` leaves the colour out under NO_COLOR, and when stdout is no terminal. */
export function renderText(summary: ReportSummary, full = false): string {
  const figures = keyFigures(summary);
  const brief = [comparisonSection, quotaSection, effortSection, dearestSection].flatMap((make) =>
    make(summary),
  );
  const details = detailSections(summary).map(
    (each) => `${styleText("bold", each.title)}\n${sectionText(each)}`,
  );
  return [
    styleText("bold", summary.opening.map(oneLine).join("\n")),
    figures.length > 0 &&
      tableText({ head: figures.map(([label]) => label), rows: [figures.map(([, value]) => value)] }),
    ...brief.map(sectionText),
    ...(full ? details : []),
    [oneLine(scopeOf(summary)), !full && details.length > 0 && "--full shows more."]
      .filter(Boolean)
      .join(" "),
  ]
    .filter(Boolean)
    .join("\n\n");
}
