import { LRUCache } from "lru-cache";
import { UserFacingError } from "../../errors.ts";
import type { Origin, Trace, Tracer } from "../../log/trace.ts";
import type { Call } from "../../routing/decide.ts";
import { digest } from "../../routing/digest.ts";
import type { Notices } from "../../routing/notices.ts";
import { failOpen, type Plan } from "../../routing/plan.ts";
import type { Router } from "../../routing/router.ts";
import type { Step } from "../../routing/step.ts";
import type { Conversation, Unroutable } from "../../routing/wire.ts";
import { fields, parseFields, string } from "../../values.ts";
import type { Edited, Ending, HttpWire, Objection } from "../../wires/http-wire.ts";
import { errorResponse } from "./error-response.ts";
import { mayBeLost, noteFixedEffort, noteLostThinking, noteRetraction } from "./objections.ts";
import { peek } from "./peek.ts";
import { watch } from "./watch-reply.ts";

/** One model request, and the way to its upstream. */
export interface Outbound extends Call, Origin {
  readonly wire: HttpWire;
  readonly body: Buffer;
  /** Tells upstreams and credentials apart. Only a digest of it is kept. */
  readonly account: string;
  /** Sends the edited request, or without one the request as it came. */
  send(edited: Edited | undefined): Promise<Response>;
}

/** Routes a request, sends it and returns the reply. Rejects as `fetch` does: on abort, or if `send` does. */
export type Exchange = (request: Outbound) => Promise<Response>;

export function createExchange(route: Router, notices: Notices, tracer: Tracer): Exchange {
  const takesNoUpdates = new LRUCache<string, true>({ max: 10_000 });
  const keyOf = ({ account }: Outbound, { model }: Conversation): string => digest(account, "\n", model.id);

  async function plan(request: Outbound): Promise<Plan<Edited>> {
    const read = request.wire.read(request.body);
    const conversation = historyOf(read);
    const fixed = conversation && takesNoUpdates.size > 0 && takesNoUpdates.get(keyOf(request, conversation));
    return { read, step: await route(read, { ...request, fixed }) };
  }

  /** What to send instead of `step`, after the upstream objected to it. */
  async function mend(
    objection: Objection,
    step: Step<Edited>,
    conversation: Conversation<Edited>,
    request: Outbound,
  ): Promise<Step<Edited> | undefined> {
    if (objection.to === "history") {
      const lenient = await step.relent?.(objection.abandon);
      if (lenient) noteLostThinking(notices, request.session);
      return lenient && { ...step, ...lenient, kind: step.kind, reason: "record_lost" };
    }
    if (!step.updates) return undefined;
    if (objection.to === "one") {
      noteRetraction(notices);
      return { ...(await step.updates.retract(objection.index)), kind: step.kind };
    }
    const key = keyOf(request, conversation);
    takesNoUpdates.set(key, true);
    const fixed = await route(conversation, { ...request, fixed: true });
    noteFixedEffort(notices, key, conversation.model.id, fixed?.effort);
    return fixed ?? { kind: step.kind, model: step.model, reason: "updates_unsupported" };
  }

  /** Sends `step`. A 400 about an update gets one resend, and so does each step of a recovery. */
  async function deliver(
    step: Step<Edited>,
    conversation: Conversation<Edited> | undefined,
    request: Outbound,
    trace: Trace,
    mended = false,
  ): Promise<Response> {
    trace.note(step);
    request.signal.throwIfAborted();
    const response = await request.send(step.body);
    if (response.status !== 400 || !conversation || !(step.updates || step.relent)) return response;

    const [text, unread] = await peek(response);
    const { message, param } = fields(parseFields(text)?.error);
    const objection = request.wire.readObjection(
      { message: string(message) ?? text, param: string(param) },
      step.updates?.indexes ?? [],
    );
    const aboutUpdates = objection?.to !== "history";
    const next =
      objection && !(mended && aboutUpdates) ? await mend(objection, step, conversation, request) : undefined;
    if (!next) return unread;
    await unread.body?.cancel();
    const resent = await deliver(next, conversation, request, trace, mended || aboutUpdates);
    if (resent.status === 400) await next.restore?.();
    return resent;
  }

  return async (request) => {
    const { wire, signal } = request;
    const trace = tracer.start(request);
    try {
      const { read, step } = await failOpen(notices, request, () => plan(request));
      if (!step) {
        trace.drop(read);
        return await request.send(undefined);
      }
      return watch(
        await deliver(step, read && historyOf(read), request, trace),
        wire,
        signal,
        reporter(trace, mayBeLost(step, request), notices, request.session),
      );
    } catch (error) {
      trace.fail(error, signal);
      if (error instanceof UserFacingError && !signal.aborted)
        return errorResponse(error, wire.refusalStatus);
      throw error;
    }
  };
}

function historyOf<Sent>(read: Conversation<Sent> | Unroutable<Sent>): Conversation<Sent> | undefined {
  return "unroutable" in read ? read.bound : read;
}

/** Made apart, so that a long reply does not keep its request in memory. */
function reporter(
  trace: Trace,
  suspect: boolean,
  notices: Notices,
  session: string | undefined,
): (ending: Ending) => void {
  return (ending) => {
    // A host that asks for the drop itself gets no 400, and this is then the only sign of a lost record.
    if (ending.thinkingDropped && suspect) noteLostThinking(notices, session);
    trace.end(ending);
  };
}
