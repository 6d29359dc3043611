import { UserFacingError } from "../errors.ts";
import type { Classification } from "../routing/classifier/client.ts";
import type { QuotaWindow } from "../routing/decide/quota.ts";
import { RejectedStepError, type StepFacts } from "../routing/decide/situation.ts";
import type { Ending } from "../wires/http-wire.ts";
import type { DecisionRecord } from "./record.ts";
import { type RequestContext, toDecisionRecord } from "./to-record.ts";

/** Collects one request's log line. */
export interface Trace {
  /** What is being sent. A later attempt replaces it. */
  sending(facts: StepFacts): void;
  /** Holds the line back until it is known whether the upstream strips updates. */
  awaitStripCheck(strips: Promise<boolean>): void;
  quota(windows: readonly QuotaWindow[]): void;
  end(ending: Ending): void;
  fail(error: unknown, signal: AbortSignal): void;
  /** The request is none of the router's business, and gets no line. */
  discard(): void;
}

export interface Tracer {
  start(context: RequestContext, kind: StepFacts["kind"]): Trace;
  /** Ends the requests that are still open, and writes the lines that are waiting for something without it. */
  flush(): void;
  /** Resolves when the requests that are open now have ended. Yields nothing if none is. */
  whenEnded(): Promise<unknown> | undefined;
}

export interface DecisionObserver {
  /** A request is going out. Its line has no ending yet. */
  sending?(record: DecisionRecord, facts: StepFacts): void;
  ended?(record: Required<DecisionRecord>): void;
}

export function createTracer(observer: DecisionObserver): Tracer {
  const unwritten = new Set<() => void>();
  const open = new Set<Promise<void>>();

  function start(context: RequestContext, kind: StepFacts["kind"]): Trace {
    const started = performance.now();
    const arrivedAt = new Date();
    const pending: Promise<unknown>[] = [];
    let facts: StepFacts = { kind, model: undefined };
    let lateClassification: Classification | undefined;
    let ending: Ending | undefined;
    let quota: readonly QuotaWindow[] | undefined;
    let endedAt: number | undefined;

    const over = Promise.withResolvers<void>();

    function close(): void {
      open.delete(over.promise);
      over.resolve();
    }

    function line(): Required<DecisionRecord> {
      const durationMs = (endedAt ?? performance.now()) - started;
      return toDecisionRecord({ context, arrivedAt, durationMs, facts, lateClassification, ending, quota });
    }

    function write(): void {
      if (unwritten.delete(write)) observer.ended?.(line());
    }

    function end(how: Ending): void {
      if (ending) return;
      ending = how;
      endedAt = performance.now();
      if (facts.pendingClassification)
        pending.push(facts.pendingClassification.then((answer) => (lateClassification = answer)));
      if (pending.length > 0) void Promise.all(pending).then(write);
      else write();
      close();
    }

    unwritten.add(write);
    open.add(over.promise);
    return {
      sending(next) {
        facts = next;
        observer.sending?.(line(), facts);
      },
      awaitStripCheck(strips) {
        pending.push(strips.then((stripped) => (facts = { ...facts, stripped })));
      },
      quota(windows) {
        quota = windows;
      },
      end,
      fail(error, signal) {
        if (error instanceof RejectedStepError) facts = error.facts;
        end({
          outcome: signal.aborted ? "cancelled" : error instanceof UserFacingError ? error.code : "failed",
        });
      },
      discard() {
        unwritten.delete(write);
        close();
      },
    };
  }

  return {
    start,
    whenEnded: () => (open.size > 0 ? Promise.all(open) : undefined),
    flush() {
      for (const write of unwritten) write();
    },
  };
}
