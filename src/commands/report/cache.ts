import { LRUCache } from "lru-cache";
import { type Entry, isStep } from "../../log/reader.ts";
import type { Gatherer } from "./gatherer.ts";

export interface Misses {
  steps: number;
  misses: number;
}

export interface CacheFigures {
  /** Of the input tokens of the requests that report both counts. */
  readonly share: number | null;
  readonly afterChange: Misses;
  readonly withoutChange: Misses;
  /** Steps that had no reason to expect a hit, or whose counts are unknown. */
  readonly notCompared: number;
}

type Earlier = Pick<Entry, "model" | "effort" | "time" | "duration_ms"> & { readonly input: number };

const MAX_SESSIONS = 10_000;
/** Providers cache no shorter prompt. */
const MIN_CACHEABLE = 1024;
/** The shortest cache lifetime. Effort tends to change at a new prompt, so expiry would be blamed on the change. */
const MAX_PAUSE_MS = 300_000;

/** Whether a step missed the cache, if it could have expected a hit. */
function missed(
  entry: Entry,
  input: number,
  cached: number,
  earlier: Earlier | undefined,
): boolean | undefined {
  // With no session there is no earlier step to measure against, and only a total miss shows.
  if (entry.session === null)
    return entry.lineage_status === "preserved" && input >= MIN_CACHEABLE ? cached === 0 : undefined;
  if (!earlier || earlier.model !== entry.model || entry.lineage_status === "branched") return undefined;
  if (earlier.input < MIN_CACHEABLE || input < earlier.input) return undefined;
  const gap = entry.time === null || earlier.time === null ? 0 : entry.time - earlier.time;
  if (gap - (earlier.duration_ms ?? 0) > MAX_PAUSE_MS) return undefined;
  return cached < earlier.input / 2;
}

export function gatherCache(): Gatherer<CacheFigures> {
  const latest = new LRUCache<string, Earlier>({ max: MAX_SESSIONS });
  const afterChange = { steps: 0, misses: 0 };
  const withoutChange = { steps: 0, misses: 0 };
  let [inputTokens, cachedTokens, steps] = [0, 0, 0];

  function add(entry: Entry): void {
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

    const earlier = session === null ? undefined : latest.get(session);
    // A line that waited for a background verdict can be written after its successor's.
    if (time !== null && time < (earlier?.time ?? time)) return;
    if (session !== null) latest.set(session, { model, effort, time, duration_ms, input });
    const miss = missed(entry, input, cached, earlier);
    const before = entry.previous_effort ?? earlier?.effort ?? null;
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
