import { LRUCache } from "lru-cache";
import { isStep, type LogEntry } from "../../log/reader.ts";
import type { Aggregator } from "./aggregator.ts";

export interface MissCounts {
  steps: number;
  misses: number;
}

export interface CacheFigures {
  /** Cached tokens divided by input tokens, over the requests that report both. */
  readonly share: number | null;
  readonly afterChange: MissCounts;
  readonly withoutChange: MissCounts;
  /** Steps that had no reason to expect a hit, or whose counts are unknown. */
  readonly notCompared: number;
}

type PreviousStep = Pick<LogEntry, "model" | "effort" | "time" | "duration_ms"> & { readonly input: number };

const MAX_SESSIONS = 10_000;
/** Providers cache no shorter prompt. */
const MIN_CACHEABLE = 1024;
/** The shortest cache lifetime. Effort tends to change at a new prompt, so expiry would be blamed on the change. */
const MAX_PAUSE_MS = 300_000;

/** Whether a step missed the cache. Undefined if no hit was to be expected. */
function missedCache(
  entry: LogEntry,
  input: number,
  cached: number,
  previous: PreviousStep | undefined,
): boolean | undefined {
  // With no session there is no earlier step to measure against, and only a total miss shows.
  if (entry.session === null)
    return entry.lineage_status === "preserved" && input >= MIN_CACHEABLE ? cached === 0 : undefined;
  if (!previous || previous.model !== entry.model || entry.lineage_status === "branched") return undefined;
  if (previous.input < MIN_CACHEABLE || input < previous.input) return undefined;
  const gap = entry.time === null || previous.time === null ? 0 : entry.time - previous.time;
  if (gap - (previous.duration_ms ?? 0) > MAX_PAUSE_MS) return undefined;
  return cached < previous.input / 2;
}

export function createCacheAggregator(): Aggregator<CacheFigures> {
  const latest = new LRUCache<string, PreviousStep>({ max: MAX_SESSIONS });
  const afterChange = { steps: 0, misses: 0 };
  const withoutChange = { steps: 0, misses: 0 };
  let [inputTokens, cachedTokens, steps] = [0, 0, 0];

  function add(entry: LogEntry): void {
    const {
      session,
      model,
      effort,
      time,
      duration_ms,
      input_tokens: input,
      cached_input_tokens: cached,
    } = entry;
    const step = isStep(entry);
    if (step) steps++;
    if (input === null || cached === null) return;
    inputTokens += input;
    cachedTokens += cached;
    if (!step) return;

    const previous = session === null ? undefined : latest.get(session);
    // A line that waited for a background verdict can be written after its successor's.
    if (time !== null && time < (previous?.time ?? time)) return;
    if (session !== null) latest.set(session, { model, effort, time, duration_ms, input });
    const miss = missedCache(entry, input, cached, previous);
    const before = entry.previous_effort ?? previous?.effort ?? null;
    if (miss === undefined || before === null || effort === null) return;
    const group = before === effort ? withoutChange : afterChange;
    group.steps++;
    if (miss) group.misses++;
  }

  return {
    add,
    figures: () => ({
      share: inputTokens > 0 ? cachedTokens / inputTokens : null,
      afterChange,
      withoutChange,
      notCompared: steps - afterChange.steps - withoutChange.steps,
    }),
  };
}
