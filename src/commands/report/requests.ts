import type { Entry } from "../../log/reader.ts";
import type { Gatherer } from "./gatherer.ts";
import { type Counts, count, keyIn, lowestFirst, mostFirst, UNKNOWN } from "./labels.ts";
import { addUsage, costOf, emptyUsage, type Usage } from "./usage.ts";

export interface RequestFigures {
  readonly requests: number;
  /** Requests by the effort that was sent, where that is known. */
  readonly efforts: Counts;
  readonly total: Usage;
  readonly byEffort: Record<string, Usage>;
  readonly byModel: Record<string, Usage>;
  readonly kinds: Counts;
  readonly sources: Counts;
  readonly reasons: Counts;
  readonly outcomes: Counts;
}

function usageIn(map: Map<string, Usage>, label: string | null): Usage {
  const key = keyIn(map, label);
  const usage = map.get(key) ?? emptyUsage();
  if (usage.requests === 0) map.set(key, usage);
  return usage;
}

export function gatherRequests(): Gatherer<RequestFigures> {
  const total = emptyUsage();
  const byEffort = new Map<string, Usage>();
  const byModel = new Map<string, Usage>();
  const kinds = new Map<string, number>();
  const sources = new Map<string, number>();
  const reasons = new Map<string, number>();
  const outcomes = new Map<string, number>();

  function add(entry: Entry): void {
    const cost = costOf(entry);
    addUsage(total, entry, cost);
    addUsage(usageIn(byEffort, entry.effort), entry, cost);
    addUsage(usageIn(byModel, entry.model), entry, cost);
    count(kinds, entry.kind);
    count(outcomes, entry.outcome);
    if (entry.source !== null) count(sources, entry.source);
    if (entry.reason !== null) count(reasons, entry.reason);
  }

  return {
    add,
    figures: () => ({
      requests: total.requests,
      efforts: lowestFirst(
        [...byEffort]
          .filter(([effort]) => effort !== UNKNOWN)
          .map(([effort, { requests }]) => [effort, requests]),
      ),
      total,
      byEffort: lowestFirst(byEffort),
      byModel: Object.fromEntries([...byModel].sort(([, a], [, b]) => b.requests - a.requests)),
      kinds: mostFirst(kinds),
      sources: mostFirst(sources),
      reasons: mostFirst(reasons),
      outcomes: mostFirst(outcomes),
    }),
  };
}
