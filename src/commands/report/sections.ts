import { compact, counted, dollars, duration, whole } from "../../format.ts";
import type { MissCounts } from "./cache-figures.ts";
import type { Agreement } from "./classifier-figures.ts";
import { percentOf, utcMinute } from "./format.ts";
import { type LabelCounts, sum } from "./label-counts.ts";
import type { ReportSummary } from "./summary.ts";
import type { UsageTotals } from "./usage-totals.ts";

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
type ConditionalList<T> = readonly (T | false)[];

function section(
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

function shareTable(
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

function usageTable(heading: string, groups: Record<string, UsageTotals>, requests: number): ReportTable {
  return {
    head: [heading, "Requests", "Share", "Input", "Cached", "Output", "Reasoning", "Time", "Cost"],
    rows: Object.entries(groups).map(([label, usage]) => ({
      label,
      share: usage.requests / requests,
      cells: [
        whole(usage.requests),
        percentOf(usage.requests, requests),
        ...[usage.inputTokens, usage.cachedTokens, usage.outputTokens, usage.reasoningTokens].map(compact),
        duration(usage.durationMs),
        dollars(usage.costUsd),
      ],
    })),
  };
}

function costSection({ requests, total, byEffort, byModel }: ReportSummary): ReportSection {
  return section(
    "Effort and cost",
    [usageTable("Effort", byEffort, requests), usageTable("Model", byModel, requests)],
    [
      "Cost is at list prices, for what was sent. The log cannot tell what another effort would have cost.",
      total.withoutUsage > 0 &&
        `No usage for ${counted(total.withoutUsage, "request")}: tokens and cost are incomplete.`,
      total.withoutPrice > 0 &&
        `No price for ${counted(total.withoutPrice, "request")} with usage: left out of the cost.`,
    ],
  );
}

function cacheSection({ cache }: ReportSummary): ReportSection {
  const row = (label: string, { steps, misses }: MissCounts): ReportRow => ({
    label,
    share: steps > 0 ? misses / steps : 0,
    cells: [whole(steps), whole(misses), percentOf(misses, steps)],
  });
  const rows = [row("changed", cache.afterChange), row("unchanged", cache.withoutChange)];
  return section(
    "Cache",
    [{ head: ["Effort", "Steps", "Misses", "Rate"], rows }],
    [
      "A miss is a step that read less than half of the previous step's input from the cache.",
      cache.notCompared > 0 &&
        `Not compared: ${counted(cache.notCompared, "step")}, such as first steps and those after a pause.`,
    ],
  );
}

function agreementTable(heading: string, { same, below, above }: Agreement): ReportTable {
  return shareTable(heading, "Steps", { "same as the verdict": same, "below it": below, "above it": above });
}

function withoutVerdictNote({ withoutVerdict }: Agreement): string | false {
  return withoutVerdict > 0 && `No verdict to compare for ${counted(withoutVerdict, "step")}.`;
}

function classifierSection({ classifier, prediction }: ReportSummary): ReportSection {
  const { calls, medianMs, p95Ms, stepsThatWaited, waitedMs } = classifier;
  return section(
    "Classifier and prediction",
    [agreementTable("Predicted effort", prediction)],
    [
      calls > 0
        ? `${counted(calls, "call")}: median ${duration(medianMs)}, 95th percentile ${duration(p95Ms)}.`
        : "No classifier call is recorded.",
      stepsThatWaited > 0 && `${counted(stepsThatWaited, "step")} waited, ${duration(waitedMs)} in all.`,
      prediction.steps > 0 && `${counted(prediction.steps, "step")} went ahead on a prediction.`,
      prediction.avoidedMs !== null && `That avoided ${duration(prediction.avoidedMs)} of waiting.`,
      withoutVerdictNote(prediction),
    ],
  );
}

function fallbackSection({ requests, fallbacks, backgroundFailures }: ReportSummary): ReportSection {
  return section(
    "Fallbacks",
    [
      shareTable("Cause", "Requests", fallbacks, requests),
      shareTable("Background failure", "Requests", backgroundFailures, requests),
    ],
    [sum(fallbacks) === 0 && "No request fell back."],
  );
}

export function sections(summary: ReportSummary): ReportSection[] {
  const { requests, shadow, auto, sources, reasons, kinds, outcomes } = summary;
  const all: ConditionalList<ReportSection> = [
    ...(requests > 0
      ? [costSection(summary), cacheSection(summary), classifierSection(summary), fallbackSection(summary)]
      : []),
    shadow.steps > 0 &&
      section(
        "Shadow",
        [shareTable("Would have chosen", "Steps", shadow.verdicts), agreementTable("Effort sent", shadow)],
        [`${counted(shadow.steps, "step")} ran at the client's own effort.`, withoutVerdictNote(shadow)],
      ),
    auto.prompts > 0 &&
      section("Auto", [
        shareTable("Tier", "Prompts", auto.tiers),
        shareTable("Model", "Prompts", auto.models),
        shareTable("Fallback", "Prompts", auto.fallbacks, auto.prompts),
      ]),
    requests > 0 &&
      section("Decisions", [
        shareTable("Source", "Requests", sources, requests),
        shareTable("Reason", "Requests", reasons, requests),
      ]),
    requests > 0 &&
      section("Requests", [
        shareTable("Kind", "Requests", kinds),
        shareTable("Outcome", "Requests", outcomes),
      ]),
  ];
  return all.filter((each) => each !== false).filter(({ tables, notes }) => tables.length + notes.length > 0);
}

export function headlines({
  requests,
  total,
  cache,
  classifier,
}: ReportSummary): [label: string, value: string][] {
  if (requests === 0) return [];
  const partial = total.costUsd !== null && total.withoutUsage + total.withoutPrice > 0;
  return [
    ["Requests", whole(requests)],
    [partial ? "Known cost at list prices" : "Cost at list prices", dollars(total.costUsd)],
    ["Input read from cache", percentOf(cache.share)],
    ["Time in requests", duration(total.durationMs)],
    ["Classifier wait", duration(classifier.waitedMs)],
  ];
}

/** What the report covers, and what it could not use. */
export function scopeNotes({ requests, from, to, filter, lines }: ReportSummary): string[] {
  const remarks: ConditionalList<string> = [
    requests === 0 && "No requests.",
    from !== null && to !== null && `From ${utcMinute(from)} to ${utcMinute(to)}.`,
    filter.session !== null && `Only session ${filter.session}.`,
    filter.since !== null && `Only since ${utcMinute(filter.since)}.`,
    lines.filtered > 0 && `${counted(lines.filtered, "line")} did not match.`,
    lines.undated > 0 && `Left out ${counted(lines.undated, "line")} with no time.`,
    lines.damaged > 0 && `Skipped ${counted(lines.damaged, "damaged line")}.`,
    lines.other > 0 && `Skipped ${counted(lines.other, "line")} about other events.`,
  ];
  return remarks.filter((remark) => remark !== false);
}
