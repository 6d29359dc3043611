import { isStep } from "../../log/reader.ts";
import { isEffort, rank } from "../../routing/effort.ts";
import { addKnown } from "../shared/add-known.ts";
import type { ReportEntry } from "./aggregator.ts";

/** Totals over some requests. A total is `null` until some request reports that figure. */
export interface UsageTotals {
  requests: number;
  withoutUsage: number;
  /** Requests that have usage, but no list price or no cached count to apply it to. */
  withoutPrice: number;
  /** Steps below, at and above the user's own effort, where both efforts are known. */
  belowOwn: number;
  atOwn: number;
  aboveOwn: number;
  inputTokens: number | null;
  cachedTokens: number | null;
  cacheWriteTokens: number | null;
  cacheWriteLongTokens: number | null;
  outputTokens: number | null;
  reasoningTokens: number | null;
  durationMs: number | null;
  costUsd: number | null;
}

export function emptyUsage(): UsageTotals {
  return {
    requests: 0,
    withoutUsage: 0,
    withoutPrice: 0,
    belowOwn: 0,
    atOwn: 0,
    aboveOwn: 0,
    inputTokens: null,
    cachedTokens: null,
    cacheWriteTokens: null,
    cacheWriteLongTokens: null,
    outputTokens: null,
    reasoningTokens: null,
    durationMs: null,
    costUsd: null,
  };
}

export function addUsage(usage: UsageTotals, entry: ReportEntry): void {
  const { costUsd: cost, effort, own_effort: own } = entry;
  usage.requests++;
  if (entry.input_tokens === null || entry.output_tokens === null) usage.withoutUsage++;
  else if (cost === null) usage.withoutPrice++;
  if (isStep(entry) && isEffort(effort) && isEffort(own)) {
    if (effort === own) usage.atOwn++;
    else if (rank(effort) < rank(own)) usage.belowOwn++;
    else usage.aboveOwn++;
  }
  usage.inputTokens = addKnown(usage.inputTokens, entry.input_tokens);
  usage.cachedTokens = addKnown(usage.cachedTokens, entry.cached_input_tokens);
  usage.cacheWriteTokens = addKnown(usage.cacheWriteTokens, entry.cache_write_tokens);
  usage.cacheWriteLongTokens = addKnown(usage.cacheWriteLongTokens, entry.cache_write_long_tokens);
  usage.outputTokens = addKnown(usage.outputTokens, entry.output_tokens);
  usage.reasoningTokens = addKnown(usage.reasoningTokens, entry.reasoning_tokens);
  usage.durationMs = addKnown(usage.durationMs, entry.duration_ms);
  usage.costUsd = addKnown(usage.costUsd, cost);
}
