import { costOf } from "../../log/cost.ts";
import type { LogEntry, LogLine } from "../../log/reader.ts";
import type { Aggregator } from "./aggregator.ts";
import { type AutoFigures, createAutoAggregator } from "./auto-figures.ts";
import { type CacheFigures, createCacheAggregator } from "./cache-figures.ts";
import { type ClassifierFigures, createClassifierAggregator } from "./classifier-figures.ts";
import { type ComparisonFigures, createComparisonAggregator } from "./comparison-figures.ts";
import { createDearestAggregator, type DearestFigures } from "./dearest-figures.ts";
import { isoTime } from "./format.ts";
import { createRequestAggregator, type RequestFigures } from "./request-figures.ts";
import { createSessionTree } from "./session-tree.ts";
import { createTimeSorter } from "./time-order.ts";

export interface ReportFilter {
  readonly since?: number | undefined;
  readonly session?: string | undefined;
}

/** What `--json` prints. */
export interface ReportSummary extends RequestFigures, ClassifierFigures, DearestFigures {
  readonly comparison: ComparisonFigures | null;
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
  /** Called after the last line. */
  summary(): ReportSummary;
}

/** `extra` is also given each request that passes the filter. */
export function createSummariser({ since, session }: ReportFilter, extra?: Aggregator<unknown>): Summariser {
  const requests = createRequestAggregator();
  const cache = createCacheAggregator();
  const classifier = createClassifierAggregator();
  const dearest = createDearestAggregator();
  const comparison = createComparisonAggregator();
  const auto = createAutoAggregator();
  const ofRequests = [requests, cache, classifier, dearest, comparison, extra];
  const sessions = createSessionTree();
  const lines = { read: 0, damaged: 0, other: 0, filtered: 0, undated: 0 };
  let [from, to] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];

  function addEntry(line: LogEntry): void {
    // Before the filters, since a line that they leave out may link a subagent to its parent.
    const ancestry = sessions.ancestry(line);
    if (session !== undefined && !ancestry.includes(session)) lines.filtered++;
    else if (since !== undefined && (line.time === null || line.time < since))
      lines[line.time === null ? "undated" : "filtered"]++;
    else {
      from = Math.min(from, line.time ?? from);
      to = Math.max(to, line.time ?? to);
      const rootSession = session ?? ancestry.at(-1) ?? null;
      const entry = Object.assign(line, { costUsd: costOf(line), rootSession });
      if (entry.event === "JevModelDecision") auto.add(entry);
      else for (const aggregator of ofRequests) aggregator?.add(entry);
    }
  }

  const sorter = createTimeSorter(addEntry);
  return {
    add(line) {
      lines.read++;
      if (typeof line === "string") lines[line]++;
      else sorter.add(line);
    },
    summary() {
      sorter.flush();
      return {
        comparison: comparison.figures(),
        ...requests.figures(),
        ...dearest.figures(),
        cache: cache.figures(),
        ...classifier.figures(),
        auto: auto.figures(),
        from: isoTime(from),
        to: isoTime(to),
        filter: { since: isoTime(since), session: session ?? null },
        lines,
      };
    },
  };
}
