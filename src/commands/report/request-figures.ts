import type { Aggregator, ReportEntry } from "./aggregator.ts";
import {
  boundedKey,
  incrementCount,
  type LabelCounts,
  sortByCount,
  sortByEffort,
  UNKNOWN,
} from "./label-counts.ts";
import { addUsage, emptyUsage, type UsageTotals } from "./usage-totals.ts";

export interface RequestFigures {
  readonly requests: number;
  /** Requests by the effort that was sent, where that is known. */
  readonly efforts: LabelCounts;
  readonly total: UsageTotals;
  readonly byEffort: Record<string, UsageTotals>;
  readonly byModel: Record<string, UsageTotals>;
  readonly byAgent: Record<string, UsageTotals>;
  readonly byTrigger: Record<string, UsageTotals>;
  /** By UTC date, oldest first. */
  readonly byDay: Record<string, UsageTotals>;
  readonly kinds: LabelCounts;
  readonly sources: LabelCounts;
  readonly reasons: LabelCounts;
  readonly outcomes: LabelCounts;
}

const DAY_MS = 86_400_000;
const MAX_DAYS = 3660;

function totalsFor(map: Map<string, UsageTotals>, label: string | null, max?: number): UsageTotals {
  const key = boundedKey(map, label, max);
  const usage = map.get(key) ?? emptyUsage();
  if (usage.requests === 0) map.set(key, usage);
  return usage;
}

function sortByRequests(groups: ReadonlyMap<string, UsageTotals>): Record<string, UsageTotals> {
  return Object.fromEntries([...groups].sort(([, a], [, b]) => b.requests - a.requests));
}

export function createRequestAggregator(): Aggregator<RequestFigures> {
  const total = emptyUsage();
  const byEffort = new Map<string, UsageTotals>();
  const byModel = new Map<string, UsageTotals>();
  const byAgent = new Map<string, UsageTotals>();
  const byTrigger = new Map<string, UsageTotals>();
  const byDay = new Map<string, UsageTotals>();
  const kinds = new Map<string, number>();
  const sources = new Map<string, number>();
  const reasons = new Map<string, number>();
  const outcomes = new Map<string, number>();
  let latestDay = { number: Number.NaN, date: "" };

  /** Formatting a date for every line would be slow, and nearly every line has the date of the one before. */
  function dateOf(time: number): string {
    const number = Math.floor(time / DAY_MS);
    if (number !== latestDay.number)
      latestDay = { number, date: new Date(time).toISOString().replace(/T.*/, "") };
    return latestDay.date;
  }

  function add(entry: ReportEntry): void {
    addUsage(total, entry);
    addUsage(totalsFor(byEffort, entry.effort), entry);
    addUsage(totalsFor(byModel, entry.model), entry);
    addUsage(totalsFor(byAgent, entry.agent), entry);
    addUsage(totalsFor(byTrigger, entry.trigger), entry);
    addUsage(totalsFor(byDay, entry.time === null ? null : dateOf(entry.time), MAX_DAYS), entry);
    incrementCount(kinds, entry.kind);
    incrementCount(outcomes, entry.outcome);
    if (entry.source !== null) incrementCount(sources, entry.source);
    if (entry.reason !== null) incrementCount(reasons, entry.reason);
  }

  return {
    add,
    figures: () => ({
      requests: total.requests,
      efforts: sortByEffort(
        [...byEffort]
          .filter(([effort]) => effort !== UNKNOWN)
          .map(([effort, { requests }]) => [effort, requests]),
      ),
      total,
      byEffort: sortByEffort(byEffort),
      byModel: sortByRequests(byModel),
      byAgent: sortByRequests(byAgent),
      byTrigger: sortByRequests(byTrigger),
      byDay: Object.fromEntries([...byDay].sort(([a], [b]) => (a < b ? -1 : 1))),
      kinds: sortByCount(kinds),
      sources: sortByCount(sources),
      reasons: sortByCount(reasons),
      outcomes: sortByCount(outcomes),
    }),
  };
}
