import { compact, counted, dollars, duration, whole } from "../../format.ts";
import { cacheSection } from "./cache-section.ts";
import type { Agreement } from "./classifier-figures.ts";
import { percentOf, utcMinute } from "./format.ts";
import { sum } from "./label-counts.ts";
import {
  type ConditionalList,
  type ReportSection,
  type ReportTable,
  section,
  shareTable,
} from "./section.ts";
import { breakdownSection, dearestSection, ownEffortSection } from "./spending-sections.ts";
import type { ReportSummary } from "./summary.ts";
import type { UsageTotals } from "./usage-totals.ts";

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

function costSection({ requests, total, byEffort, byModel, comparison }: ReportSummary): ReportSection {
  return section(
    "Effort and cost",
    [usageTable("Effort", byEffort, requests), usageTable("Model", byModel, requests)],
    [
      "Cost is at list prices, for what was sent.",
      comparison === null && "To learn what a fixed effort would cost instead, set compareWith.",
      total.withoutUsage > 0 &&
        `No usage for ${counted(total.withoutUsage, "request")}: tokens and cost are incomplete.`,
      total.withoutPrice > 0 &&
        `No price for ${counted(total.withoutPrice, "request")} with usage: left out of the cost.`,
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
      ? [
          costSection(summary),
          breakdownSection(summary),
          dearestSection(summary),
          cacheSection(summary.cache),
          ownEffortSection(summary),
          classifierSection(summary),
          fallbackSection(summary),
        ]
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
