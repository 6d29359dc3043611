import { randomUUID } from "node:crypto";
import type { TierChoice } from "../auto/classify-prompt.ts";
import { UserFacingError } from "../errors.ts";
import type { Classification } from "../routing/classifier-client.ts";
import { RefusedStep, type Step } from "../routing/step.ts";
import type { Conversation, Unroutable } from "../routing/wire.ts";
import type { Ending } from "../wires/http-wire.ts";
import type { DecisionRecord, ModelRecord } from "./record.ts";

/** The host's names for a request. */
export interface Origin {
  readonly session?: string | undefined;
  readonly turn?: string | undefined;
  readonly side?: boolean | undefined;
}

/** Collects one request's log line. */
export interface Trace {
  /** What is being sent. A later step replaces it, but the classifier's part is kept. */
  note(step: Step): void;
  end(ending: Ending): void;
  fail(error: unknown, signal: AbortSignal): void;
  /** The request is none of the router's business, and gets no line. */
  drop(read?: Conversation | Unroutable): void;
}

export interface Tracer {
  start(origin: Origin): Trace;
  /** Logs the choice of a model for a prompt. */
  model(choice: Origin & Partial<TierChoice> & { readonly model: string | undefined }): void;
  /** Ends the requests still open, and writes the lines that wait for a background verdict without it. */
  flush(): void;
}

export interface Observer {
  /** A request is going out. Its line has no ending yet. */
  sending?(record: DecisionRecord): void;
  modelChosen?(record: ModelRecord): void;
  ended?(record: DecisionRecord): void;
  dropped?(origin: Origin, conversation: Conversation | undefined): void;
}

/** Clients choose these strings, and the log must never become a place for their text. */
function label(value: string | null | undefined): string | null {
  return value && /^[\w.:/@#~+-]{1,128}$/.test(value) ? value : null;
}

function milliseconds(value: number | undefined): number | null {
  return value === undefined ? null : Math.round(value * 10) / 10;
}

export function createTracer(observer: Observer): Tracer {
  const unwritten = new Set<() => void>();

  function start({ session, turn, side }: Origin): Trace {
    const started = performance.now();
    const ts = new Date().toISOString();
    // Only the facts are kept: a step also holds the whole request.
    let facts: Omit<Step, "body" | "updates" | "relent" | "restore"> = {
      kind: side ? "side" : "step",
      model: null,
    };
    let ending: Ending | undefined;
    let duration: number | undefined;

    const line = (late?: Classification): DecisionRecord => {
      const classification = facts.classification ?? late;
      const usage = ending?.usage;
      return {
        v: 1,
        ts,
        event: "JevDecision",
        request_id: randomUUID(),
        session: label(session),
        turn_id: label(turn),
        kind: facts.kind,
        model: label(facts.model),
        effort: label(facts.effort),
        previous_effort: label(facts.previousEffort),
        source: facts.source ?? null,
        reason: facts.reason ?? null,
        verdict: classification?.answer?.choice ?? null,
        confidence: classification?.answer?.confidence ?? null,
        jev_latency_ms: milliseconds(classification?.latencyMs),
        waited_ms: milliseconds(
          facts.classification?.waitedMs ?? facts.classification?.latencyMs ?? (facts.source ? 0 : undefined),
        ),
        duration_ms: milliseconds(duration ?? performance.now() - started),
        fallback: classification?.fallback ?? null,
        jev_error_category: classification?.category ?? null,
        lineage_status: facts.status ?? null,
        history_updates_replayed: facts.replayed ?? null,
        outcome: ending?.outcome ?? "cancelled",
        input_tokens: usage?.input_tokens ?? null,
        cached_input_tokens: usage?.cached_input_tokens ?? null,
        cache_write_tokens: usage?.cache_write_tokens ?? null,
        output_tokens: usage?.output_tokens ?? null,
        reasoning_tokens: usage?.reasoning_tokens ?? null,
      };
    };
    const commit = (late?: Classification): void => {
      if (unwritten.delete(commit)) observer.ended?.(line(late));
    };
    unwritten.add(commit);

    const note = ({
      body: _body,
      updates: _updates,
      relent: _relent,
      restore: _restore,
      ...next
    }: Step): void => {
      facts = { classification: facts.classification, pending: facts.pending, ...next };
      observer.sending?.(line());
    };
    const end = (how: Ending): void => {
      if (ending) return;
      ending = how;
      duration = performance.now() - started;
      if (facts.pending) void facts.pending.then(commit);
      else commit();
    };
    const fail = (error: unknown, signal: AbortSignal): void => {
      if (error instanceof RefusedStep) note(error.step);
      end({
        outcome: signal.aborted ? "cancelled" : error instanceof UserFacingError ? error.code : "failed",
      });
    };
    const drop = (read?: Conversation | Unroutable): void => {
      if (unwritten.delete(commit))
        observer.dropped?.({ session, turn, side }, read && "unroutable" in read ? undefined : read);
    };
    return { note, end, fail, drop };
  }

  return {
    start,
    model: ({ session, turn, tier, model, reason, classification }) =>
      observer.modelChosen?.({
        v: 1,
        ts: new Date().toISOString(),
        event: "JevModelDecision",
        session: label(session),
        turn_id: label(turn),
        tier: tier ?? null,
        confidence: classification?.answer?.confidence ?? null,
        model: label(model),
        fallback: classification?.fallback ?? null,
        reason: reason ?? null,
        jev_latency_ms: milliseconds(classification?.latencyMs),
      }),
    flush() {
      for (const commit of unwritten) commit();
    },
  };
}
