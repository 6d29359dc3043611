import { LRUCache } from "lru-cache";
import type { LogEntry } from "../../log/reader.ts";
import { MAX_FOLLOWED } from "./aggregator.ts";

/** What a step leaves in the prompt cache for the next. */
export interface CachedPrompt extends Pick<LogEntry, "model" | "effort" | "time"> {
  readonly input: number;
  /** It was cached with the provider's longer lifetime. */
  readonly longLived: boolean;
}

/** A step whose input and cached tokens are known. */
export type MeteredStep = LogEntry & { readonly input_tokens: number; readonly cached_input_tokens: number };

export interface StepHistory {
  /** Records `step`, and returns the step that it continues, if there is one. */
  advance(session: string, step: MeteredStep): CachedPrompt | undefined;
}

const MAX_HISTORIES = 8;
/** Providers cache in blocks, so a full hit can be this many tokens off the previous input. */
const BLOCK_TOKENS = 128;
/** Another provider counts the same history differently, but not by this much. */
const FRESH_START_SHARE = 0.75;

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

export function createStepHistory(): StepHistory {
  const sessions = new LRUCache<string, readonly CachedPrompt[]>({ max: MAX_FOLLOWED });
  return {
    advance(session, step) {
      const { model, effort, time, input_tokens: input } = step;
      const lastSteps = sessions.get(session) ?? [];
      // A line that is far out of order has no known predecessor, and is nobody's.
      if (time !== null && time < (lastSteps[0]?.time ?? time)) return undefined;
      const previous = continued(lastSteps, step);
      const longLived = step.cache_write_tokens ? Boolean(step.cache_write_long_tokens) : previous?.longLived;
      const others = lastSteps.filter((last) => last !== previous).slice(0, MAX_HISTORIES - 1);
      sessions.set(session, [{ model, effort, time, input, longLived: longLived ?? false }, ...others]);
      return previous;
    },
  };
}
