import { modelOf } from "../../catalogue/models.ts";
import { costOf } from "../../log/cost.ts";
import { isStep, type LogEntry } from "../../log/reader.ts";
import { addKnown } from "../shared/add-known.ts";
import type { Aggregator } from "./aggregator.ts";
import { isoTime } from "./format.ts";
import { keepDearest } from "./keep-dearest.ts";
import { type CachedPrompt, createStepHistory, type MeteredStep } from "./previous-step.ts";

export interface MissCounts {
  steps: number;
  misses: number;
}

/** The likely cause of a miss: the first of these that applies. */
export type MissCause =
  "model_change" | "pause" | "history_rewritten" | "after_effort_change" | "unexplained";

export interface MissTotals {
  count: number;
  /** Input that a hit would have read from the cache. */
  tokens: number;
  /** What was paid beyond the price of a hit. */
  costUsd: number | null;
}

export interface CacheMiss extends Omit<MissTotals, "count"> {
  readonly session: string | null;
  readonly at: string | null;
  readonly cause: MissCause;
}

export interface CacheFigures {
  /** Cached tokens divided by input tokens, over the requests that report both. */
  readonly share: number | null;
  readonly misses: MissTotals;
  readonly byCause: Partial<Record<MissCause, MissTotals>>;
  readonly dearest: readonly CacheMiss[];
  /** These two hold the steps that nothing but a change of effort could have kept from a hit. */
  readonly afterChange: MissCounts;
  readonly withoutChange: MissCounts;
  /** All other steps. */
  readonly notCompared: number;
}

/** Providers cache no shorter prompt. */
const MIN_CACHEABLE = 1024;
/** The shortest lifetimes that any provider gives its short-lived and its long-lived cache. */
const SHORT_LIFE_MS = 300_000;
const LONG_LIFE_MS = 3_600_000;

function isMetered(entry: LogEntry): entry is MeteredStep {
  return entry.input_tokens !== null && entry.cached_input_tokens !== null;
}

function mayHaveExpired({ model, time, longLived }: CachedPrompt, now: number | null): boolean {
  const pause = now === null || time === null ? 0 : now - time;
  if (pause <= SHORT_LIFE_MS) return false;
  return pause > (longLived ? LONG_LIFE_MS : (modelOf(model ?? "")?.cacheLifeMs ?? SHORT_LIFE_MS));
}

/** What would explain a miss on this step, other than its effort. */
function outsideCause(step: MeteredStep, previous: CachedPrompt | undefined): MissCause | undefined {
  if (previous && previous.model !== step.model) return "model_change";
  if (previous && mayHaveExpired(previous, step.time)) return "pause";
  const shrank = step.input_tokens < (previous?.input ?? 0);
  const rewritten = shrank || step.lineage_status === "branched" || step.lineage_status === "new";
  return rewritten ? "history_rewritten" : undefined;
}

/** How many tokens the step failed to read: 0 for a hit, and undefined if it had nothing to read. */
function missedTokens(step: MeteredStep, previous: CachedPrompt | undefined): number | undefined {
  const { input_tokens: input, cached_input_tokens: cached, lineage_status: status } = step;
  const expected = Math.min(input, previous?.input ?? input);
  if (expected < MIN_CACHEABLE) return undefined;
  if (previous) return cached < expected / 2 ? expected - cached : 0;
  // With no session there is no earlier step to measure against, and only a total miss shows.
  if (step.session !== null || (status !== "preserved" && status !== "branched")) return undefined;
  return cached === 0 ? input : 0;
}

function costOfMiss(step: MeteredStep, tokens: number): number | null {
  // The host's figure is for the request as it was, and cannot price a hit.
  const missed = { ...step, host_cost_usd: null };
  const paid = costOf(missed);
  const withHit = costOf({
    ...missed,
    cached_input_tokens: step.cached_input_tokens + tokens,
    cache_write_tokens: Math.max(0, (step.cache_write_tokens ?? 0) - tokens),
    cache_write_long_tokens: Math.max(0, (step.cache_write_long_tokens ?? 0) - tokens),
  });
  return paid === null || withHit === null ? null : paid - withHit;
}

function emptyMissTotals(): MissTotals {
  return { count: 0, tokens: 0, costUsd: null };
}

export function createCacheAggregator(): Aggregator<CacheFigures> {
  const history = createStepHistory();
  const misses = emptyMissTotals();
  const byCause: CacheFigures["byCause"] = {};
  const dearest: CacheMiss[] = [];
  const afterChange = { steps: 0, misses: 0 };
  const withoutChange = { steps: 0, misses: 0 };
  let [inputTokens, cachedTokens, steps] = [0, 0, 0];

  function addMiss(step: MeteredStep, tokens: number, cause: MissCause): void {
    const costUsd = costOfMiss(step, tokens);
    byCause[cause] ??= emptyMissTotals();
    for (const totals of [misses, byCause[cause]]) {
      totals.count++;
      totals.tokens += tokens;
      totals.costUsd = addKnown(totals.costUsd, costUsd);
    }
    keepDearest(dearest, { session: step.session, at: isoTime(step.time), cause, tokens, costUsd });
  }

  function addStep(step: MeteredStep): void {
    const previous = step.session === null ? undefined : history.advance(step.session, step);
    const tokens = missedTokens(step, previous);
    if (tokens === undefined) return;
    const outside = outsideCause(step, previous);
    const before = step.previous_effort ?? previous?.effort ?? null;
    const effortsKnown = before !== null && step.effort !== null;
    const changed = effortsKnown && before !== step.effort;
    if (tokens > 0) addMiss(step, tokens, outside ?? (changed ? "after_effort_change" : "unexplained"));

    // Effort tends to change at a new prompt, as do the outside causes, which would be blamed on the change.
    if (outside || !effortsKnown) return;
    const group = changed ? afterChange : withoutChange;
    group.steps++;
    if (tokens > 0) group.misses++;
  }

  return {
    add(entry) {
      if (isStep(entry)) steps++;
      if (!isMetered(entry)) return;
      inputTokens += entry.input_tokens;
      cachedTokens += entry.cached_input_tokens;
      if (isStep(entry) && entry.input_tokens > 0) addStep(entry);
    },
    figures: () => ({
      share: inputTokens > 0 ? cachedTokens / inputTokens : null,
      misses,
      byCause,
      dearest,
      afterChange,
      withoutChange,
      notCompared: steps - afterChange.steps - withoutChange.steps,
    }),
  };
}
