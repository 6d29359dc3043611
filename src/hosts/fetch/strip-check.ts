import { isSubscription, KEY_HEADERS, makerAt } from "../../catalogue/providers.ts";
import type { Trace } from "../../log/trace.ts";
import type { Plan } from "../../routing/decide/situation.ts";
import { CHECK_TIMEOUT_MS } from "../../routing/send/strip-checks.ts";
import type { HttpWire } from "../../wires/http-wire.ts";
import { modelInPath } from "../../wires/messages/vertex.ts";
import { createReplyReader } from "../../wires/reply-reader.ts";
import type { Engine } from "../engine.ts";
import { inspectReply } from "./inspect-reply.ts";
import { replacementFor, type Transport } from "./transport.ts";

// A gateway can remove updates in silence. A real path refuses an update to an effort that does not exist, at
// no cost, so a path that accepts one is stripping them.

/** Any other of the client's may mean something, as `idempotency-key` does, or Copilot's `x-initiator`. */
const NEEDED_HEADERS = [...KEY_HEADERS, "anthropic-version", "user-agent"];

/** The way to one model, with the client's own credential. */
export interface CheckTarget {
  readonly url: URL;
  readonly headers: Headers;
  readonly wire: HttpWire;
  readonly model: string;
  readonly transport: Transport;
}

/** Whether the upstream strips updates. Yields nothing if its answer does not tell. */
export async function stripsUpdates(target: CheckTarget, stop?: AbortSignal): Promise<boolean | undefined> {
  const done = new AbortController();
  const signal = AbortSignal.any([
    done.signal,
    AbortSignal.timeout(CHECK_TIMEOUT_MS),
    ...(stop ? [stop] : []),
  ]);
  try {
    const check = target.wire.stripCheck(target.model, { modelInPath: modelInPath(target.url) });
    const headers = {
      ...Object.fromEntries([...target.headers].filter(([name]) => NEEDED_HEADERS.includes(name))),
      ...replacementFor(check, new Headers(), signal).headers,
      "content-type": "application/json",
    };
    const response = await target.transport({ ...check, headers, signal, withoutClientHeaders: true });
    const { body, ...start } = await inspectReply(response, { waitMs: CHECK_TIMEOUT_MS });
    // Some gateways open the stream by themselves, and pass the provider's refusal on as a later event.
    const reader = createReplyReader(target.wire);
    for (let chunk = await body?.read(); chunk && !chunk.done; chunk = await body?.read())
      reader.feed(chunk.value);
    const { outcome, error = start.error } = response.ok ? reader.end() : {};
    if (!error) return outcome ? true : undefined;
    return error.cause === "unknown" && [200, 400, 422].includes(error.status) ? false : undefined;
  } catch {
    return undefined;
  } finally {
    done.abort();
  }
}

/** After a request with updates was accepted: runs the check if it is due, and has the log line wait for it. */
export function checkForStripping(
  engine: Engine,
  plan: Plan,
  way: Omit<CheckTarget, "model">,
  trace: Trace,
): void {
  if (makerAt(way.url.hostname)) return;
  const target = { ...way, model: plan.conversation.modelName };
  trace.awaitStripCheck(findOut(engine, plan.upstreamKey, target, plan.call.upstreamCredential));
}

async function findOut(
  { stripChecks, notices, closing }: Engine,
  key: string,
  target: CheckTarget,
  upstreamCredential: string | undefined,
): Promise<boolean> {
  const { url, headers, model } = target;
  // A subscription is for the user's own work, and Copilot bills by the request.
  const strips = await (isSubscription(url, headers, upstreamCredential)
    ? stripChecks.strips(key)
    : stripChecks.runIfDue(key, () => stripsUpdates(target, closing)));
  if (!strips)
    notices.clear(`strips ${key}`, `Effort updates reach ${model} again, so its steps are routed.`);
  else
    notices.raise(
      `strips ${key}`,
      `${url.host} removes effort updates before they reach ${model}, so every step there runs at your own effort until it passes them on. Update that gateway, or go to the provider directly.`,
    );
  return strips;
}
