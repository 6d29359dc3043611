import type { Plan } from "../../../routing/decide/situation.ts";
import type { ReplyStart, UpstreamError } from "../../../routing/read/reply.ts";
import type { Router } from "../../../routing/router.ts";
import type { Delivery, Outgoing } from "../../../routing/send/send.ts";
import { fields, string } from "../../../values.ts";
import { type RequestText, readError } from "../../../wires/upstream-errors.ts";

/** The router's sending of one request, where the host does the sending and only its hooks tell how that went. */
export interface HostSends {
  /** Resolves with the request for the host to send first. */
  readonly first: Promise<Outgoing | undefined>;
  /** Reports how the latest send began, and resolves with the one to follow it, if any. */
  answered(start: ReplyStart): Promise<Outgoing | undefined>;
  /** Resolves with nothing if the request was cancelled. */
  readonly delivery: Promise<Delivery<ReplyStart> | undefined>;
}

export function sendThroughHost(router: Router, plan: Plan, sendsOnce: boolean): HostSends {
  let outgoing = Promise.withResolvers<Outgoing>();
  let answer = Promise.withResolvers<ReplyStart>();
  function send(request: Outgoing): Promise<ReplyStart> {
    answer = Promise.withResolvers();
    outgoing.resolve(request);
    return answer.promise;
  }
  const delivery = router.send(plan, { send, sendsOnce }).catch(() => undefined);
  const next = (): Promise<Outgoing | undefined> =>
    Promise.race([outgoing.promise, delivery.then(() => undefined)]);
  return {
    first: next(),
    answered(start) {
      outgoing = Promise.withResolvers();
      answer.resolve(start);
      return next();
    },
    delivery,
  };
}

/**
 * What an error of the host's says about a request. `jsonReply`: the reply was JSON and no stream. Under a 200
 * that can only be an error, which the host takes for a cut stream.
 */
export function readHostError(error: unknown, jsonReply: boolean, request?: RequestText): UpstreamError {
  const { status: given, message, response } = fields(error);
  const body = string(fields(response).body);
  const status = Number(given ?? 200);
  const wasAnswered = status >= 400 || body !== undefined || jsonReply;
  return wasAnswered ? readError(body ?? String(message), status, request) : { status, cause: "unrelated" };
}
