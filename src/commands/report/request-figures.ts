import { costOf } from "../../log/cost.ts";
import type { LogEntry } from "../../log/reader.ts";
import type { Aggregator } from "./aggregator.ts";
import { boundedKey, count, type LabelCounts, sortByCount, sortByEffort, UNKNOWN } from "./label-counts.ts";
import { addUsage, emptyUsage, type UsageTotals } from "./usage-totals.ts";

export interface RequestFigures {
  readonly requests: number;
  /** Requests by the effort that was sent, where that is known. */
  readonly efforts: LabelCounts;
  readonly total: UsageTotals;
  readonly byEffort: Record<string, UsageTotals>;
  readonly byModel: Record<string, UsageTotals>;
  readonly kinds: LabelCounts;
  readonly sources: LabelCounts;
  readonly reasons: LabelCounts;
  readonly outcomes: LabelCounts;
}

function totalsFor(map: Map<string, UsageTotals>, label: string | null): UsageTotals {
  const key = boundedKey(map, label);
  const usage = map.get(key) ?? emptyUsage();
  if (usage.requests === 0) map.set(key, usage);
  return usage;
}

export function createRequestAggregator(): Aggregator<RequestFigures> {
  const total = emptyUsage();
  const byEffort = new Map<string, UsageTotals>();
  const byModel = new Map<string, UsageTotals>();
  const kinds = new Map<string, number>();
  const sources = new Map<string, number>();
  const reasons = new Map<string, number>();
  const outcomes = new Map<string, number>();

  function add(entry: LogEntry): void {
    const cost = costOf(entry);
    addUsage(total, entry, cost);
    addUsage(totalsFor(byEffort, entry.effort), entry, cost);
    addUsage(totalsFor(byModel, entry.model), entry, cost);
    count(kinds, entry.kind);
    count(outcomes, entry.outcome);
    if (entry.source !== null) count(sources, entry.source);
    if (entry.reason !== null) count(reasons, entry.reason);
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
      byModel: Object.fromEntries([...byModel].sort(([, a], [, b]) => b.requests - a.requests)),
      kinds: sortByCount(kinds),
      sources: sortByCount(sources),
      reasons: sortByCount(reasons),
      outcomes: sortByCount(outcomes),
    }),
  };
}
