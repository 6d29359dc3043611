import { compact, counted, dollars, whole } from "../../format.ts";
import type { CacheFigures, MissCause, MissCounts } from "./cache-figures.ts";
import { percentOf, utcMinute } from "./format.ts";
import { UNKNOWN } from "./label-counts.ts";
import { type ReportRow, type ReportSection, type ReportTable, section } from "./section.ts";

const CAUSE_LABELS: Readonly<Record<MissCause, string>> = {
  model_change: "a change of model",
  pause: "a pause",
  history_rewritten: "the client rewrote its history",
  after_effort_change: "unexplained, after an effort change",
  unexplained: "unexplained",
};

function causeTable({ byCause, misses }: CacheFigures): ReportTable {
  return {
    head: ["Likely cause", "Misses", "Share", "Tokens", "Extra cost"],
    rows: Object.entries(byCause)
      .sort(([, a], [, b]) => b.count - a.count)
      .map(([cause, { count, tokens, costUsd }]) => ({
        label: CAUSE_LABELS[cause as MissCause],
        share: count / misses.count,
        cells: [whole(count), percentOf(count, misses.count), compact(tokens), dollars(costUsd)],
      })),
  };
}

function missTable({ dearest }: CacheFigures): ReportTable {
  return {
    head: ["Miss in", "At", "Likely cause", "Tokens", "Extra cost"],
    rows: dearest.map(({ session, at, cause, tokens, costUsd }) => ({
      label: session ?? UNKNOWN,
      share: 0,
      cells: [at === null ? UNKNOWN : utcMinute(at), CAUSE_LABELS[cause], compact(tokens), dollars(costUsd)],
    })),
  };
}

function rateRow(label: string, { steps, misses }: MissCounts): ReportRow {
  return {
    label,
    share: steps > 0 ? misses / steps : 0,
    cells: [whole(steps), whole(misses), percentOf(misses, steps)],
  };
}

export function cacheSection(cache: CacheFigures): ReportSection {
  const { misses, dearest, afterChange, withoutChange, notCompared } = cache;
  const rates = [rateRow("changed", afterChange), rateRow("unchanged", withoutChange)];
  return section(
    "Cache",
    [causeTable(cache), missTable(cache), { head: ["Effort", "Steps", "Misses", "Rate"], rows: rates }],
    [
      misses.count === 0 && "No miss was found.",
      misses.costUsd !== null &&
        `${counted(misses.count, "step")} missed the cache, at an extra cost of ${dollars(misses.costUsd)}.`,
      misses.count > dearest.length && `The dearest ${dearest.length} misses are listed.`,
      "A miss is a step that read less than half of the previous step's input from the cache.",
      notCompared > 0 &&
        `The rates by effort leave out ${counted(notCompared, "step")}, such as first steps and those after a pause.`,
    ],
  );
}
