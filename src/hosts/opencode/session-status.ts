import type { DecisionRecord } from "../../log/record.ts";
import { fields } from "../../values.ts";
import { PROVIDER_ID } from "./names.ts";

export type StepSummary = Pick<
  DecisionRecord,
  "effort" | "source" | "reason" | "verdict" | "waited_ms" | "input_tokens" | "cached_input_tokens"
>;

/** What the terminal UI shows of one conversation. It lives in the session's metadata, and holds no text. */
export interface SessionStatus {
  /** Forks and subagents inherit metadata, and must not show it as their own. */
  readonly session: string;
  /** The latest step, or null while the conversation is not routed. */
  readonly current: StepSummary | null;
  /** The tier that Auto gave the latest prompt. */
  readonly tier: string | null;
  readonly recent: readonly StepSummary[];
  readonly efforts: Readonly<Record<string, number>>;
  readonly inputTokens: number;
  readonly cachedTokens: number;
  readonly waitedMs: number;
  readonly warnings: readonly string[];
  readonly log: string | false;
}

const RECENT_STEPS = 8;

export function emptyStatus(session: string): SessionStatus {
  const totals = { inputTokens: 0, cachedTokens: 0, waitedMs: 0 };
  return { session, current: null, tier: null, recent: [], efforts: {}, ...totals, warnings: [], log: false };
}

export function statusIn(metadata: unknown, session: string | undefined): SessionStatus | undefined {
  const status = fields(fields(metadata)[PROVIDER_ID]);
  return session !== undefined && status.session === session
    ? { ...emptyStatus(session), ...status }
    : undefined;
}

export function summarise(record: DecisionRecord): StepSummary {
  const { effort, source, reason, verdict, waited_ms, input_tokens, cached_input_tokens } = record;
  return { effort, source, reason, verdict, waited_ms, input_tokens, cached_input_tokens };
}

export function withStep(status: SessionStatus, record: DecisionRecord): SessionStatus {
  const effort = record.effort ?? "default";
  return {
    ...status,
    recent: [...status.recent, summarise(record)].slice(-RECENT_STEPS),
    efforts: { ...status.efforts, [effort]: (status.efforts[effort] ?? 0) + 1 },
    inputTokens: status.inputTokens + (record.input_tokens ?? 0),
    cachedTokens: status.cachedTokens + (record.cached_input_tokens ?? 0),
    waitedMs: status.waitedMs + (record.waited_ms ?? 0),
  };
}
