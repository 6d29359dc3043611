import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Notices } from "../notices.ts";
import { CircuitBreaker } from "./circuit-breaker.ts";
import {
  type Answer,
  type Classifier,
  ClassifierError,
  type ErrorCategory,
  type Question,
} from "./classifier.ts";

/** How one question ended: with an answer, or with the reason why there is none. */
export interface Classification {
  /** The name of the classifier that was asked. */
  readonly by: string;
  readonly answer?: Answer;
  readonly failure?: "timeout" | "error" | "invalid_output" | "circuit_open";
  readonly category?: ErrorCategory;
  /** The failure was for lack of credit. */
  readonly unpaid?: boolean;
  readonly latencyMs?: number;
  /** The part of that which held the step up, if not all of it. */
  readonly waitedMs?: number;
}

/**
 * A classifier behind a deadline, retries and a circuit breaker. `conversation` names where a question comes
 * from, so that one conversation's failures are not taken for an outage.
 */
export interface ClassifierClient extends Omit<Classifier, "ask"> {
  /** Rejects only when `signal` aborts. */
  ask(question: Question, signal: AbortSignal, conversation?: string): Promise<Classification>;
  /** Never rejects. Yields nothing if too many calls are out, or if the client closes first. */
  askInBackground(question: Question, conversation?: string): Promise<Classification | undefined>;
  /** The classifier is answering, and there is room for another call in the background. */
  canAskInBackground(): boolean;
  close(): void;
}

export interface ClassifierLimits {
  readonly timeoutMs: number;
  readonly retries: number;
  /** Completes "Until it answers, steps …". */
  readonly withoutAnswer: string;
}

const MAX_BACKGROUND_CALLS = 32;
/** A recovery is announced after this many answers in a row, over this long. Sooner, flapping would be told each time. */
const STEADY_ANSWERS = 10;
const STEADY_MS = 60_000;

const TROUBLE: Record<ClassifierError["category"] | "timeout" | "unpaid", string> = {
  auth: "rejected its key. Check that the key is current and belongs to that endpoint",
  unpaid: "wants payment. Add credit to the account that its key belongs to",
  rate_limit: "is limiting requests",
  blocked: "refused the content of a step",
  http_4xx: "refused a request. If this persists, check its URL and model",
  http_5xx: "is failing",
  connection: "cannot be reached. Check its URL and your network",
  invalid_output: "gave an answer that cannot be used. If this persists, check its URL and model",
  timeout: "did not answer in time",
  unknown: "failed",
};

export function createClassifierClient(
  classifier: Classifier,
  limits: ClassifierLimits,
  notices: Notices,
): ClassifierClient {
  const { name, id, local } = classifier;
  const breaker = new CircuitBreaker();
  const background = new Set<AbortController>();
  let answersInARow = 0;
  let answeringSince = 0;
  let outage: ErrorCategory | undefined;

  async function withRetries(question: Question, signal: AbortSignal, deadline: number): Promise<Answer> {
    for (let { retries } = limits; ; retries--) {
      try {
        const answer = await classifier.ask(question, signal);
        if (Object.hasOwn(question.choices, answer.choice)) return answer;
        throw new ClassifierError("invalid_output");
      } catch (error) {
        const wait = error instanceof ClassifierError ? error.traits.retryInMs : undefined;
        if (wait === undefined || retries === 0 || performance.now() + wait >= deadline) throw error;
        await sleep(wait, undefined, { signal, ref: false });
      }
    }
  }

  async function call(
    question: Question,
    signal: AbortSignal,
    conversation?: string,
  ): Promise<Classification> {
    const started = performance.now();
    const limit = new AbortController();
    const stop = (): void => limit.abort();
    const timer = setTimeout(stop, limits.timeoutMs).unref();
    signal.addEventListener("abort", stop);
    try {
      const answer = await withRetries(question, limit.signal, started + limits.timeoutMs);
      success(conversation);
      return { by: name, answer, latencyMs: performance.now() - started };
    } catch (error) {
      // Checked before the deadline is, so that a client which leaves at that very instant gets no fallback.
      signal.throwIfAborted();
      return {
        ...failure(limit.signal.aborted ? "timeout" : error, conversation),
        latencyMs: performance.now() - started,
      };
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
    }
  }

  function success(conversation: string | undefined): void {
    breaker.succeeded(conversation);
    if (answersInARow++ === 0) answeringSince = performance.now();
    if (answersInARow >= STEADY_ANSWERS && performance.now() - answeringSince >= STEADY_MS)
      notices.clear(`${name} down`, `The ${name} classifier is answering again.`);
  }

  function failure(error: unknown, conversation: string | undefined): Classification {
    const known = error instanceof ClassifierError ? error : undefined;
    const cause = error === "timeout" ? error : (known?.category ?? "unknown");
    const unpaid = known?.traits.unpaid;
    const told = unpaid ? "unpaid" : cause;
    const trouble = `The ${name} classifier ${TROUBLE[told]}.`;
    if (known?.traits.content) {
      breaker.succeeded(conversation);
      notices.raise(`${name} refused ${cause}`, `${trouble} Such steps ${limits.withoutAnswer}.`);
    } else {
      breaker.failed(conversation);
      answersInARow = 0;
      outage = cause === "timeout" || cause === "invalid_output" ? undefined : cause;
      notices.raise(`${name} down ${told}`, `${trouble} Until it answers, steps ${limits.withoutAnswer}.`);
    }
    if (cause === "timeout") return { by: name, failure: "timeout" };
    if (cause === "invalid_output") return { by: name, failure: "invalid_output" };
    return { by: name, failure: "error", category: cause, unpaid };
  }

  async function detached(
    run: (signal: AbortSignal) => Promise<Classification>,
  ): Promise<Classification | undefined> {
    const controller = new AbortController();
    background.add(controller);
    try {
      return await run(controller.signal);
    } catch {
      return undefined;
    } finally {
      background.delete(controller);
    }
  }

  async function ask(
    question: Question,
    signal: AbortSignal,
    conversation?: string,
  ): Promise<Classification> {
    signal.throwIfAborted();
    const permission = breaker.permission(conversation);
    if (permission === "call") return call(question, signal, conversation);
    if (permission === "probe") void detached((own) => call(question, own, conversation));
    return { by: name, failure: "circuit_open", category: outage };
  }

  return {
    name,
    id,
    local,
    ask,
    askInBackground: async (question, conversation) =>
      background.size < MAX_BACKGROUND_CALLS
        ? detached((own) => ask(question, own, conversation))
        : undefined,
    canAskInBackground: () => breaker.healthy && background.size < MAX_BACKGROUND_CALLS,
    close() {
      for (const controller of background) controller.abort();
    },
  };
}

/** Waits for an answer that was asked for earlier, and notes how much of its latency was left to wait. */
export async function waitForPrefetched(
  prefetched: Promise<Classification | undefined>,
  signal: AbortSignal,
): Promise<Classification | undefined> {
  const started = performance.now();
  signal.throwIfAborted();
  const classification = await Promise.race([prefetched, once(signal, "abort").then(() => undefined)]);
  return classification && { ...classification, waitedMs: performance.now() - started };
}
