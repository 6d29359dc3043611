import type { Trace } from "../../log/trace.ts";
import type { AfterRefusal, Outgoing, Receipt } from "../../routing/attempt.ts";
import type { Router } from "../../routing/router.ts";
import type { EditedRequest } from "../../wires/http-wire.ts";
import { type InspectedReply, inspectReply } from "./inspect-reply.ts";
import { bodyOf, type Reply } from "./reply.ts";

/**
 * How long a reply's headers are held back while waiting for its first event, which may be an error. No event
 * is delayed by this. Real services send their first event along with the headers.
 */
const WAIT_MS: Record<Outgoing["refusalRisk"], number> = { none: 0, low: 250, high: 5000 };
/** A thread cannot go on without the id in its first event. */
const THREAD_WAIT_MS = 600_000;

export interface Delivery<R extends Reply> {
  /** The reply for the client, and the step that it answers. */
  readonly reply: InspectedReply<R>;
  readonly step: Outgoing<EditedRequest>;
  /** Present if the request was accepted. */
  readonly receipt?: Receipt | undefined;
}

/** Sends what the router gives, and reports each outcome to it, until there is a reply for the client. */
export async function sendAttempts<R extends Reply>(
  router: Router,
  first: Outgoing<EditedRequest>,
  send: (step: Outgoing<EditedRequest>) => Promise<R>,
  trace: Trace,
): Promise<Delivery<R>> {
  const { call, conversation } = first.plan;
  const needsId = conversation.history.kind === "thread";
  const deliveries: Delivery<R>[] = [];
  let chosen: Delivery<R> | undefined;
  let receipt: Receipt | undefined;
  try {
    for (let step = first; !chosen; ) {
      trace.sending(step.facts);
      call.signal.throwIfAborted();
      const waitMs = needsId ? THREAD_WAIT_MS : WAIT_MS[step.refusalRisk];
      const reply = await inspectReply(await send(step), { waitMs, needsId, request: conversation });
      const { outcome } = reply;
      deliveries.push({ reply, step });

      if (outcome.kind === "accepted") receipt = await router.accepted(step, outcome.reply);
      let next: AfterRefusal<EditedRequest> | undefined;
      if (outcome.kind === "refused") next = await router.refused(step, outcome.refusal);
      if (outcome.kind === "failed") {
        // An abort cuts the reply short, which is no failure of the upstream's.
        call.signal.throwIfAborted();
        next = router.failed(step);
      }
      if (next?.kind === "resend") step = next.step;
      else chosen = deliveries.at(next?.index ?? -1);
    }
    if (chosen !== deliveries.at(-1)) trace.sending(chosen.step.facts);
    return { ...chosen, receipt };
  } finally {
    // An unread body would keep its connection.
    for (const each of deliveries)
      if (each !== chosen)
        bodyOf(each.reply)
          ?.cancel()
          .catch(() => {});
  }
}
