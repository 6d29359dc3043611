import type { LogLine } from "../../log/reader.ts";
import type { Aggregator } from "./aggregator.ts";
import { type AutoFigures, createAutoAggregator } from "./auto-figures.ts";
import { type CacheFigures, createCacheAggregator } from "./cache-figures.ts";
import { type ClassifierFigures, createClassifierAggregator } from "./classifier-figures.ts";
import { createRequestAggregator, type RequestFigures } from "./request-figures.ts";

export interface ReportFilter {
  readonly since?: number | undefined;
  readonly session?: string | undefined;
}

/** What `--json` prints. */
export interface ReportSummary extends RequestFigures, ClassifierFigures {
  readonly from: string | null;
  readonly to: string | null;
  readonly filter: { readonly since: string | null; readonly session: string | null };
  readonly cache: CacheFigures;
  readonly auto: AutoFigures;
  /** Blank lines are not counted. `undated` are those that `--since` left out because they have no time. */
  readonly lines: Record<"read" | "damaged" | "other" | "filtered" | "undated", number>;
}

export interface Summariser {
  add(line: LogLine): void;
  summary(): ReportSummary;
}

function iso(time: number | undefined): string | null {
  return time !== undefined && Number.isFinite(time) ? new Date(time).toISOString() : null;
}

/** `extra` is also given each request that passes the filter. */
export function createSummariser({ since, session }: ReportFilter, extra?: Aggregator<unknown>): Summariser {
  const [requests, cache, classifier, auto] = [
    createRequestAggregator(),
    createCacheAggregator(),
    createClassifierAggregator(),
    createAutoAggregator(),
  ];
  const lines = { read: 0, damaged: 0, other: 0, filtered: 0, undated: 0 };
  let [from, to] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];

  function add(line: LogLine): void {
    lines.read++;
    if (typeof line === "string") lines[line]++;
    else if (session !== undefined && line.session !== session) lines.filtered++;
    else if (since !== undefined && (line.time === null || line.time < since))
      lines[line.time === null ? "undated" : "filtered"]++;
    else {
      from = Math.min(from, line.time ?? from);
      to = Math.max(to, line.time ?? to);
      if (line.event === "JevModelDecision") auto.add(line);
      else for (const aggregator of [requests, cache, classifier, extra]) aggregator?.add(line);
    }
  }

  return {
    add,
    summary: () => ({
      ...requests.figures(),
      cache: cache.figures(),
      ...classifier.figures(),
      auto: auto.figures(),
      from: iso(from),
      to: iso(to),
      filter: { since: iso(since), session: session ?? null },
      lines,
    }),
  };
}
