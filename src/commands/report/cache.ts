import { modelOf } from "../../catalogue/models.ts";
import { costOf } from "../../log/cost.ts";
import { isStep } from "../../log/reader.ts";
import {
  byLabel,
  countOf,
  dearestOf,
  isoTime,
  type ReportEntry,
  type ReportSelection,
  sumOf,
} from "./entries.ts";

export type MissCounts = Record<"steps" | "misses", number>;

/** The likely cause of a miss: the first of these that applies. */
type MissCause = "model_change" | "pause" | "history_rewritten" | "after_effort_change" | "unexplained";

interface MissCost {
  /** Input that a hit would have read from the cache. */
  readonly tokens: number;
  /** What was paid beyond the price of a hit. */
  readonly costUsd: number | null;
}

type MissTotals = MissCost & { readonly count: number };
type CacheMiss = MissCost & Record<"session" | "at", string | null> & { readonly cause: MissCause };

export interface CacheFigures {
  /** Cached tokens divided by input tokens, over the requests that report both. */
  readonly share: number | null;
  readonly misses: MissTotals;
  readonly byCause: Record<string, MissTotals>;
  readonly dearest: readonly CacheMiss[];
  /** These two hold the steps that nothing but a change of effort could have kept from a hit. */
  readonly afterChange: MissCounts;
  readonly withoutChange: MissCounts;
  /** All other steps. */
  readonly notCompared: number;
}

type MeteredStep = ReportEntry & Record<"input_tokens" | "cached_input_tokens", number>;

/** What a step leaves in the prompt cache for the next. */
interface CachedPrompt extends Pick<ReportEntry, "model" | "effort" | "time"> {
  readonly input: number;
  /** It was cached with the provider's longer lifetime. */
  readonly longLived: boolean | undefined;
}

/** Providers cache no shorter prompt. */
const MIN_CACHEABLE = 1024;
/** The shortest lifetimes that any provider gives its short-lived and its long-lived cache. */
const SHORT_LIFE_MS = 300_000;
const LONG_LIFE_MS = 3_600_000;
const MAX_HISTORIES = 8;
/** Providers cache in blocks, so a full hit can be this many tokens off the previous input. */
const BLOCK_TOKENS = 128;
/** Another provider counts the same history differently, but not by this much. */
const FRESH_START_SHARE = 0.75;

export function cacheFigures({ requests, context, isSelected }: ReportSelection): CacheFigures {
  const misses: CacheMiss[] = [];
  const afterChange = { steps: 0, misses: 0 };
  const withoutChange = { steps: 0, misses: 0 };
  const steps = context.filter(isMetered).filter((entry) => isStep(entry) && entry.input_tokens > 0);
  for (const [step, previous] of withPrevious(steps)) {
    const tokens = missedTokens(step, previous);
    if (tokens === undefined || !isSelected(step)) continue;
    const outside = outsideCause(step, previous);
    const before = step.previous_effort ?? previous?.effort ?? null;
    const effortsKnown = before !== null && step.effort !== null;
    const changed = effortsKnown && before !== step.effort;
    if (tokens > 0) {
      const cause = outside ?? (changed ? "after_effort_change" : "unexplained");
      const costUsd = costOfMiss(step, tokens);
      misses.push({ session: step.session, at: isoTime(step.time), cause, tokens, costUsd });
    }
    // Effort tends to change at a new prompt, as do the outside causes, which would be blamed on the change.
    if (outside || !effortsKnown) continue;
    const group = changed ? afterChange : withoutChange;
    group.steps++;
    if (tokens > 0) group.misses++;
  }

  const metered = requests.filter(isMetered);
  const input = sumOf(metered, (entry) => entry.input_tokens);
  return {
    share: input ? (sumOf(metered, (entry) => entry.cached_input_tokens) ?? 0) / input : null,
    misses: totalsOf(misses),
    byCause: byLabel(misses, ({ cause }) => cause, totalsOf),
    dearest: dearestOf(misses),
    afterChange,
    withoutChange,
    notCompared: countOf(requests, isStep) - afterChange.steps - withoutChange.steps,
  };
}

function isMetered(entry: ReportEntry): entry is MeteredStep {
  return entry.input_tokens !== null && entry.cached_input_tokens !== null;
}

function totalsOf(misses: readonly CacheMiss[]): MissTotals {
  const tokens = sumOf(misses, (miss) => miss.tokens) ?? 0;
  return { count: misses.length, tokens, costUsd: sumOf(misses, (miss) => miss.costUsd) };
}

/** Each step, with the one that it continues. */
function* withPrevious(steps: readonly MeteredStep[]): Generator<[MeteredStep, CachedPrompt | undefined]> {
  const sessions = new Map<string | null, readonly CachedPrompt[]>();
  for (const step of steps) {
    const { session, model, effort, time, input_tokens: input } = step;
    const lastSteps = sessions.get(session) ?? [];
    const previous = continued(lastSteps, step);
    const longLived = step.cache_write_tokens ? Boolean(step.cache_write_long_tokens) : previous?.longLived;
    const others = lastSteps.filter((last) => last !== previous).slice(0, MAX_HISTORIES - 1);
    if (session !== null) sessions.set(session, [{ model, effort, time, input, longLived }, ...others]);
    yield [step, previous];
  }
}

/**
 * Which of a session's histories `step` continues, given the last step of each, newest first. There can be
 * several, because the subagents of Codex and Claude Code run under their parent's session.
 */
function continued(lastSteps: readonly CachedPrompt[], step: MeteredStep): CachedPrompt | undefined {
  const { input_tokens: input, cached_input_tokens: cached, lineage_status: status } = step;
  const [newest] = lastSteps;
  // A short history that the router has never seen is a subagent's or a summary, and was never cached.
  if (status === "new") return newest && input >= newest.input * FRESH_START_SHARE ? newest : undefined;
  if (lastSteps.length === 1 || status === "branched") return newest;
  const readInFull = lastSteps.find((last) => Math.abs(last.input - cached) <= BLOCK_TOKENS);
  const [longestThatFits] = lastSteps.filter((last) => last.input <= input).sort((a, b) => b.input - a.input);
  return readInFull ?? longestThatFits ?? newest;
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
