import { addToStanding, type Standing, type StepCause } from "../../../log/explain.ts";
import type { DecisionRecord } from "../../../log/record.ts";
import { fields } from "../../../values.ts";
import { PROVIDER_ID } from "../names.ts";
import type { Steering } from "../steering/command.ts";

export type AutoStatus =
  | {
      readonly kind: "on";
      readonly model: string;
      readonly tier: string | undefined;
      /** The model is a higher tier's, because moving down would not pay or fit. */
      readonly held: boolean;
      /** The prompt's id, if it was sent with another model in the picker. */
      readonly switchedAt: string | undefined;
    }
  /** Another agent's model runs for now. */
  | { readonly kind: "waiting" }
  | { readonly kind: "paused" };

export type ShownStep = Pick<
  DecisionRecord,
  "effort" | "source" | "reason" | "verdict" | "waited_ms" | "input_tokens" | "cached_input_tokens"
> &
  // A status that an earlier release saved lacks these.
  Partial<Pick<DecisionRecord, "confidence" | "trigger" | "arm">> & {
    readonly cause?: StepCause | undefined;
  };

/** What the terminal UI shows of one conversation. It lives in the session's metadata, and holds no text. */
export interface SessionStatus {
  /** Forks and subagents inherit metadata, and must not show it as their own. */
  readonly session: string;
  /** The latest step, or null while the conversation is not routed. */
  readonly current: ShownStep | null;
  readonly auto: AutoStatus | null;
  readonly steering: Steering;
  readonly recent: readonly ShownStep[];
  readonly efforts: Readonly<Record<string, number>>;
  readonly standing?: Standing | undefined;
  /** What the latest reply said of a subscription's limits, and what the first step's did. */
  readonly quota?: DecisionRecord["quota"];
  readonly firstQuota?: DecisionRecord["quota"];
  readonly inputTokens: number;
  readonly cachedTokens: number;
  readonly waitedMs: number;
  readonly warnings: readonly string[];
  readonly log: string | false;
}

const RECENT_STEPS = 8;

export function emptyStatus(session: string): SessionStatus {
  const totals = { inputTokens: 0, cachedTokens: 0, waitedMs: 0 };
  return {
    session,
    current: null,
    auto: null,
    steering: {},
    recent: [],
    efforts: {},
    ...totals,
    warnings: [],
    log: false,
  };
}

export function statusIn(metadata: unknown, session: string | undefined): SessionStatus | undefined {
  const status = fields(fields(metadata)[PROVIDER_ID]);
  return session !== undefined && status.session === session
    ? { ...emptyStatus(session), ...status }
    : undefined;
}

export function summarise(record: DecisionRecord, cause: StepCause | undefined): ShownStep {
  const { effort, source, reason, verdict, confidence, trigger, arm } = record;
  const { waited_ms, input_tokens, cached_input_tokens } = record;
  const figures = { waited_ms, input_tokens, cached_input_tokens };
  return { effort, source, reason, verdict, confidence, trigger, arm, cause, ...figures };
}

export function withStep(
  status: SessionStatus,
  record: DecisionRecord,
  cause: StepCause | undefined,
): SessionStatus {
  const step = summarise(record, cause);
  const effort = step.effort ?? "default";
  return {
    ...status,
    recent: [...status.recent, step].slice(-RECENT_STEPS),
    efforts: { ...status.efforts, [effort]: (status.efforts[effort] ?? 0) + 1 },
    standing: addToStanding(status.standing, record),
    quota: record.quota ?? status.quota,
    firstQuota: status.recent.length === 0 ? record.quota : status.firstQuota,
    inputTokens: status.inputTokens + (step.input_tokens ?? 0),
    cachedTokens: status.cachedTokens + (step.cached_input_tokens ?? 0),
    waitedMs: status.waitedMs + (step.waited_ms ?? 0),
  };
}
