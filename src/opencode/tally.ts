import type { DecisionRecord } from "../log/record.ts";
import { fields } from "../values.ts";
import { PROVIDER_ID } from "./names.ts";

export type Shown = Pick<
  DecisionRecord,
  "effort" | "source" | "reason" | "verdict" | "waited_ms" | "input_tokens" | "cached_input_tokens"
>;

/** What the terminal UI shows of one conversation. It lives in the session's metadata, and holds no text. */
export interface Tally {
  /** Forks and subagents inherit metadata, and must not show it as their own. */
  readonly session: string;
  /** The latest step, or null while the conversation is not routed. */
  readonly current: Shown | null;
  /** The weight that Auto gave the latest prompt. */
  readonly tier: string | null;
  readonly recent: readonly Shown[];
  readonly efforts: Readonly<Record<string, number>>;
  readonly inputTokens: number;
  readonly cachedTokens: number;
  readonly waitedMs: number;
  readonly warnings: readonly string[];
  readonly log: string | false;
}

const RECENT_STEPS = 8;

export function emptyTally(session: string): Tally {
  const totals = { inputTokens: 0, cachedTokens: 0, waitedMs: 0 };
  return { session, current: null, tier: null, recent: [], efforts: {}, ...totals, warnings: [], log: false };
}

export function tallyIn(metadata: unknown, session: string | undefined): Tally | undefined {
  const tally = fields(fields(metadata)[PROVIDER_ID]);
  return session !== undefined && tally.session === session
    ? { ...emptyTally(session), ...tally }
    : undefined;
}

export function shown(record: DecisionRecord): Shown {
  const { effort, source, reason, verdict, waited_ms, input_tokens, cached_input_tokens } = record;
  return { effort, source, reason, verdict, waited_ms, input_tokens, cached_input_tokens };
}

export function withStep(tally: Tally, record: DecisionRecord): Tally {
  const effort = record.effort ?? "default";
  return {
    ...tally,
    recent: [...tally.recent, shown(record)].slice(-RECENT_STEPS),
    efforts: { ...tally.efforts, [effort]: (tally.efforts[effort] ?? 0) + 1 },
    inputTokens: tally.inputTokens + (record.input_tokens ?? 0),
    cachedTokens: tally.cachedTokens + (record.cached_input_tokens ?? 0),
    waitedMs: tally.waitedMs + (record.waited_ms ?? 0),
  };
}
