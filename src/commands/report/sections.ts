import type { Misses } from "./cache.ts";
import type { Agreement } from "./classifier.ts";
import { counted, dollars, duration, minute, percent, tokens, whole } from "./format.ts";
import { type Counts, sum } from "./labels.ts";
import type { Summary } from "./summary.ts";
import type { Usage } from "./usage.ts";

export interface Row {
  readonly label: string;
  /** From 0 to 1: the length of the row's bar. */
  readonly share: number;
  readonly cells: readonly string[];
}

export interface Table {
  /** The label's heading, then each cell's. */
  readonly head: readonly string[];
  readonly rows: readonly Row[];
}

/** The report in words, so that the terminal and the page say the same. Its strings are not yet escaped. */
export interface Section {
  readonly title: string;
  readonly tables: readonly Table[];
  readonly notes: readonly string[];
}

type Optional<T> = readonly (T | false)[];

function section(title: string, tables: readonly Table[], notes: Optional<string> = []): Section {
  return {
    title,
    tables: tables.filter(({ rows }) => rows.length > 0),
    notes: notes.filter((note) => note !== false),
  };
}

function shares(heading: string, unit: string, counts: Counts, of: number = sum(counts)): Table {
  const rows = Object.entries(counts).map(([label, n]) => ({
    label,
    share: n / of,
    cells: [whole(n), percent(n, of)],
  }));
  return { head: [heading, unit, "Share"], rows: of > 0 ? rows : [] };
}

function usageTable(heading: string, groups: Record<string, Usage>, requests: number): Table {
  return {
    head: [heading, "Requests", "Share", "Input", "Cached", "Output", "Reasoning", "Time", "Cost"],
    rows: Object.entries(groups).map(([label, usage]) => ({
      label,
      share: usage.requests / requests,
      cells: [
        whole(usage.requests),
        percent(usage.requests, requests),
        ...[usage.inputTokens, usage.cachedTokens, usage.outputTokens, usage.reasoningTokens].map(tokens),
        duration(usage.durationMs),
        dollars(usage.costUsd),
      ],
    })),
  };
}

function spending({ requests, total, byEffort, byModel }: Summary): Section {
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

function caching({ cache }: Summary): Section {
  const row = (label: string, { steps, misses }: Misses): Row => ({
    label,
    share: steps > 0 ? misses / steps : 0,
    cells: [whole(steps), whole(misses), percent(misses, steps)],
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

function against(heading: string, { same, below, above }: Agreement): Table {
  return shares(heading, "Steps", { "same as the verdict": same, "below it": below, "above it": above });
}

function unchecked({ withoutVerdict }: Agreement): string | false {
  return withoutVerdict > 0 && `No verdict to compare for ${counted(withoutVerdict, "step")}.`;
}

function waiting({ classifier, prediction }: Summary): Section {
  const { calls, medianMs, p95Ms, stepsThatWaited, waitedMs } = classifier;
  return section(
    "Classifier and prediction",
    [against("Predicted effort", prediction)],
    [
      calls > 0
        ? `${counted(calls, "call")}: median ${duration(medianMs)}, 95th percentile ${duration(p95Ms)}.`
        : "No classifier call is recorded.",
      stepsThatWaited > 0 && `${counted(stepsThatWaited, "step")} waited, ${duration(waitedMs)} in all.`,
      prediction.steps > 0 && `${counted(prediction.steps, "step")} went ahead on a prediction.`,
      prediction.avoidedMs !== null && `That avoided ${duration(prediction.avoidedMs)} of waiting.`,
      unchecked(prediction),
    ],
  );
}

function failing({ requests, fallbacks, backgroundFailures }: Summary): Section {
  return section(
    "Fallbacks",
    [
      shares("Cause", "Requests", fallbacks, requests),
      shares("Background failure", "Requests", backgroundFailures, requests),
    ],
    [sum(fallbacks) === 0 && "No request fell back."],
  );
}

export function sections(summary: Summary): Section[] {
  const { requests, shadow, auto, sources, reasons, kinds, outcomes } = summary;
  const all: Optional<Section> = [
    ...(requests > 0 ? [spending(summary), caching(summary), waiting(summary), failing(summary)] : []),
    shadow.steps > 0 &&
      section(
        "Shadow",
        [shares("Would have chosen", "Steps", shadow.verdicts), against("Effort sent", shadow)],
        [`${counted(shadow.steps, "step")} ran at the client's own effort.`, unchecked(shadow)],
      ),
    auto.prompts > 0 &&
      section("Auto", [
        shares("Tier", "Prompts", auto.tiers),
        shares("Model", "Prompts", auto.models),
        shares("Fallback", "Prompts", auto.fallbacks, auto.prompts),
      ]),
    requests > 0 &&
      section("Decisions", [
        shares("Source", "Requests", sources, requests),
        shares("Reason", "Requests", reasons, requests),
      ]),
    requests > 0 &&
      section("Requests", [shares("Kind", "Requests", kinds), shares("Outcome", "Requests", outcomes)]),
  ];
  return all.filter((each) => each !== false).filter(({ tables, notes }) => tables.length + notes.length > 0);
}

export function headlines({ requests, total, cache, classifier }: Summary): [label: string, value: string][] {
  if (requests === 0) return [];
  const partial = total.costUsd !== null && total.withoutUsage + total.withoutPrice > 0;
  return [
    ["Requests", whole(requests)],
    [partial ? "Known cost at list prices" : "Cost at list prices", dollars(total.costUsd)],
    ["Input read from cache", percent(cache.share)],
    ["Time in requests", duration(total.durationMs)],
    ["Classifier wait", duration(classifier.waitedMs)],
  ];
}

/** What the report covers, and what it could not use. */
export function scope({ requests, from, to, filter, lines }: Summary): string[] {
  const remarks: Optional<string> = [
    requests === 0 && "No requests.",
    from !== null && to !== null && `From ${minute(from)} to ${minute(to)}.`,
    filter.session !== null && `Only session ${filter.session}.`,
    filter.since !== null && `Only since ${minute(filter.since)}.`,
    lines.filtered > 0 && `${counted(lines.filtered, "line")} did not match.`,
    lines.undated > 0 && `Left out ${counted(lines.undated, "line")} with no time.`,
    lines.damaged > 0 && `Skipped ${counted(lines.damaged, "damaged line")}.`,
    lines.other > 0 && `Skipped ${counted(lines.other, "line")} about other events.`,
  ];
  return remarks.filter((remark) => remark !== false);
}
