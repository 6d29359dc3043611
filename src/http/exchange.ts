import { LRUCache } from "lru-cache";
import type { Origin, Trace } from "../log/trace.ts";
import type { Call } from "../routing/decision.ts";
import { digest } from "../routing/digest.ts";
import type { Notices } from "../routing/notices.ts";
import { Refusal } from "../routing/refusal.ts";
import type { Router, Step } from "../routing/router.ts";
import type { Conversation } from "../routing/wire.ts";
import { fields } from "../wires/values.ts";
import { errorResponse } from "./errors.ts";
import { parseFields } from "./meter.ts";
import { peek } from "./peek.ts";
import { watch } from "./watch.ts";
import type { HttpWire, Objection } from "./wire.ts";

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

export function createExchange(router: Router, notices: Notices, trace: (origin: Origin) => Trace): Exchange {
  const takesNoUpdates = new LRUCache<string, true>({ max: 10_000 });
  const keyOf = ({ account }: Outbound, { model }: Conversation): string => digest(account, "\n", model.id);

  async function firstStep(request: Outbound): Promise<[Step<Buffer[]>, Conversation<Buffer[]>?]> {
    const conversation = request.wire.read(request.body);
    if ("unroutable" in conversation) return [await router.route<Buffer[]>(conversation, request)];
    if (takesNoUpdates.size > 0 && takesNoUpdates.get(keyOf(request, conversation))) {
      return [router.fix(conversation, request)];
    }
    return [await router.route(conversation, request), conversation];
  }

  /** What to send instead, after the upstream objected to our updates. */
  async function secondStep(
    objection: Objection | undefined,
    step: Step<Buffer[]>,
    conversation: Conversation<Buffer[]>,
    request: Outbound,
  ): Promise<Step<Buffer[]> | undefined> {
    if (!objection) return undefined;
    const retracted = await step.update?.retract();
    if (objection === "refused") {
      if (retracted)
        notices.raise(
          "update refused",
          "The upstream refused an effort update, so that step kept the effort in force.",
        );
      return retracted;
    }
    const key = keyOf(request, conversation);
    takesNoUpdates.set(key, true);
    const fixed = router.fix(conversation, request);
    notices.raise(
      `no updates ${key}`,
      `The upstream takes no effort updates for ${fixed.model}, so effort is not routed and stays at ${fixed.effort ?? "its default"}.`,
    );
    return fixed;
  }

  return async (request) => {
    const { wire, signal } = request;
    const entry = trace(request);
    const send = (step: Step<Buffer[]>): Promise<Response> => {
      entry.note(step);
      signal.throwIfAborted();
      return request.send(step.body);
    };

    try {
      const [step, conversation] = await firstStep(request);
      let response = await send(step);
      if (response.status === 400 && conversation && (step.update || step.replayed)) {
        const [text, unread] = await peek(response);
        const objection = wire.readObjection(fields(parseFields(text)?.error), text, step.update?.index);
        const second = await secondStep(objection, step, conversation, request);
        if (second) await unread.body?.cancel();
        response = second ? await send(second) : unread;
      }
      return watch(response, wire, signal, entry.end);
    } catch (error) {
      entry.fail(error, signal);
      if (error instanceof Refusal && !signal.aborted) return errorResponse(error);
      throw error;
    }
  };
}
