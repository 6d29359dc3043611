import { setTimeout as sleep } from "node:timers/promises";
import { fields, string } from "../../../values.ts";
import type { Ending } from "../../../wires/http-wire.ts";
import { usageOf } from "../models/usage.ts";

export interface HostEvent {
  readonly type: string;
  readonly created: number;
  readonly data?: unknown;
}

/** What a request is for. A session has at most one of each kind open. */
export type RequestKind = "primary" | "compaction" | "generate" | "title";

/** One request between its hook and its end. */
export interface OpenRequest {
  readonly startedAt: number;
  /** The model has begun to answer. It may be called more than once. */
  answered(): void;
  /** `hostError` is the error as the host tells it, if there was one. */
  ended(ending: Ending, hostError?: unknown): void;
}

/** The host's hooks show no reply and no interrupt, so requests are followed by its events. */
export interface OpenRequests<T extends OpenRequest> {
  open(session: string, kind: RequestKind, request: T): Promise<void>;
  get(session: string, kind: RequestKind): T | undefined;
  end(session: string, kind: RequestKind, ending: Ending, hostError?: unknown): void;
  /** Stops following a request, which goes on by itself. */
  release(session: string, kind: RequestKind): void;
  onEvent(event: HostEvent): void;
}

const EVENT_LAG_MS = 20;
const FIRST_OUTPUT = /^session\.(?:reasoning|text|tool\.input)\.started$/;

export function createOpenRequests<T extends OpenRequest>(): OpenRequests<T> {
  const requests = new Map<string, T>();
  const get = (session: string, kind: RequestKind): T | undefined => requests.get(`${session} ${kind}`);

  function end(session: string, kind: RequestKind, ending: Ending, hostError?: unknown): void {
    const request = get(session, kind);
    requests.delete(`${session} ${kind}`);
    if (ending.outcome === "completed" || ending.outcome === "incomplete") request?.answered();
    request?.ended(ending, hostError);
  }

  function onEvent({ type, created, data }: HostEvent): void {
    const { sessionID, tokens, error, finish } = fields(data);
    const session = string(sessionID) ?? "";
    // An event that is older than the open request belongs to the one before.
    const isCurrent = (kind: RequestKind): boolean => (get(session, kind)?.startedAt ?? created) < created;
    const endCurrent = (kind: RequestKind, outcome: string): void => {
      if (isCurrent(kind))
        end(session, kind, { outcome, usage: usageOf(tokens) }, outcome === "failed" ? error : undefined);
    };
    const failure = fields(error).type === "aborted" ? "cancelled" : "failed";
    const cut = finish === "length" || finish === "content-filter";

    if (FIRST_OUTPUT.test(type) && isCurrent("primary")) get(session, "primary")?.answered();
    else if (type === "session.step.ended") endCurrent("primary", cut ? "incomplete" : "completed");
    else if (type === "session.step.failed") endCurrent("primary", failure);
    else if (type === "session.compaction.ended") endCurrent("compaction", "completed");
    else if (type === "session.compaction.failed") endCurrent("compaction", failure);
    else if (type === "session.execution.interrupted" || type === "session.execution.failed") {
      for (const kind of ["primary", "compaction"] as const)
        endCurrent(kind, type === "session.execution.failed" ? "failed" : "cancelled");
    }
  }

  return {
    async open(session, kind, request) {
      // Events are delivered apart from hooks, so the one that ends the last request may still be queued.
      if (get(session, kind)) await sleep(EVENT_LAG_MS);
      // The host starts another request of a kind only when the last one has come to nothing.
      end(session, kind, { outcome: "failed" });
      requests.set(`${session} ${kind}`, request);
    },
    get,
    end,
    release: (session, kind) => void requests.delete(`${session} ${kind}`),
    onEvent,
  };
}
