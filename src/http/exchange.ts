import { LRUCache } from "lru-cache";
import type { Origin, Tracer } from "../log/trace.ts";
import type { Call } from "../routing/decision.ts";
import { digest } from "../routing/digest.ts";
import { type Notices, noteFixedEffort, noteRetraction } from "../routing/notices.ts";
import { Refusal } from "../routing/refusal.ts";
import type { Router } from "../routing/router.ts";
import type { Step } from "../routing/step.ts";
import type { Conversation } from "../routing/wire.ts";
import { fields } from "../wires/values.ts";
import { errorResponse } from "./errors.ts";
import { parseFields } from "./meter.ts";
import { peek } from "./peek.ts";
import { watch } from "./watch.ts";
import type { HttpWire } from "./wire.ts";

/** One model request, and the way to its upstream. */
export interface Outbound extends Call, Origin {
  readonly wire: HttpWire;
  readonly body: Buffer;
  /** Tells upstreams and credentials apart. Only a digest of it is kept. */
  readonly account: string;
  /** Sends the pieces as one body, or without them the request as it came. */
  send(edited: readonly Buffer[] | undefined): Promise<Response>;
}

/** Routes a request, sends it and returns the reply. Rejects as `fetch` does: on abort, or if `send` does. */
export type Exchange = (request: Outbound) => Promise<Response>;

export function createExchange(route: Router, notices: Notices, tracer: Tracer): Exchange {
  const takesNoUpdates = new LRUCache<string, true>({ max: 10_000 });
  const keyOf = ({ account }: Outbound, { model }: Conversation): string => digest(account, "\n", model.id);

  /** What to send instead, if the 400 in `text` objects to our updates. */
  async function secondStep(
    text: string,
    { updates }: Step<Buffer[]>,
    conversation: Conversation<Buffer[]>,
    request: Outbound,
  ): Promise<Step<Buffer[]> | undefined> {
    const objection = request.wire.readObjection(
      fields(parseFields(text)?.error),
      text,
      updates?.indexes ?? [],
    );
    if (objection?.to === "one") {
      noteRetraction(notices);
      return updates?.retract(objection.index);
    }
    if (objection?.to !== "all") return undefined;
    const key = keyOf(request, conversation);
    takesNoUpdates.set(key, true);
    const step = await route(conversation, { ...request, fixed: true });
    noteFixedEffort(notices, key, conversation.model.id, step?.effort);
    return step;
  }

  return async (request) => {
    const { wire, signal } = request;
    const trace = tracer.start(request);
    const send = (step: Step<Buffer[]>): Promise<Response> => {
      trace.note(step);
      signal.throwIfAborted();
      return request.send(step.body);
    };

    try {
      const conversation = wire.read(request.body);
      const routable = !("unroutable" in conversation);
      const fixed = routable && takesNoUpdates.size > 0 && takesNoUpdates.get(keyOf(request, conversation));
      const step = await route(conversation, { ...request, fixed });
      if (!step) {
        trace.drop(routable ? conversation.stated : undefined);
        return await request.send(undefined);
      }

      let response = await send(step);
      if (response.status === 400 && routable && step.updates) {
        const [text, unread] = await peek(response);
        const second = await secondStep(text, step, conversation, request);
        if (second) await unread.body?.cancel();
        response = second ? await send(second) : unread;
      }
      return watch(response, wire, signal, trace.end);
    } catch (error) {
      trace.fail(error, signal);
      if (error instanceof Refusal && !signal.aborted) return errorResponse(error);
      throw error;
    }
  };
}
