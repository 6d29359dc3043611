import { makerAt } from "../../catalogue/providers.ts";
import type { Outgoing } from "../../routing/attempt.ts";
import type { Refusal } from "../../routing/refusal.ts";
import type { HttpWire } from "../../wires/http-wire.ts";
import { modelInPath } from "../../wires/messages/vertex.ts";
import { createReplyReader } from "../../wires/reply-reader.ts";
import type { Engine } from "../engine.ts";
import { inspectReply } from "./inspect-reply.ts";
import type { OpenedReply, Reply } from "./reply.ts";
import { replacementFor, type Transport } from "./transport.ts";

// A gateway can remove updates in silence. A real path refuses an update to an effort that does not exist, at
// no cost, so a path that accepts one is stripping them.

const TIMEOUT_MS = 15_000;

/** The way to one model, with the client's own credential. */
export interface CheckTarget {
  readonly url: URL;
  readonly headers: Headers;
  readonly wire: HttpWire;
  readonly model: string;
  readonly transport: Transport<Reply>;
}

/** Whether the upstream strips updates. Yields nothing if its answer does not tell. */
export async function stripsUpdates(target: CheckTarget, stop?: AbortSignal): Promise<boolean | undefined> {
  const done = new AbortController();
  const signal = AbortSignal.any([done.signal, AbortSignal.timeout(TIMEOUT_MS), ...(stop ? [stop] : [])]);
  try {
    const check = target.wire.stripCheck(target.model, { modelInPath: modelInPath(target.url) });
    const request = replacementFor(check, target.headers, signal);
    const reply = await inspectReply(await target.transport(request), { waitMs: TIMEOUT_MS });
    const { outcome } = reply;
    const hasBegun = outcome.kind === "accepted" && outcome.reply.begun;
    if (!hasBegun && outcome.kind !== "refused") return undefined;
    const cause = outcome.kind === "refused" ? outcome.refusal.cause : await lateError(reply, target.wire);
    if (!cause) return true;
    return cause === "client" || cause === "server" ? undefined : false;
  } catch {
    return undefined;
  } finally {
    done.abort();
  }
}

/** Some gateways open the stream by themselves, and pass the provider's refusal on as a later event. */
async function lateError(
  { body }: OpenedReply<Reply>,
  wire: HttpWire,
): Promise<Refusal["cause"] | undefined> {
  const reader = createReplyReader(wire);
  for (let chunk = await body?.read(); chunk && !chunk.done; chunk = await body?.read())
    reader.feed(chunk.value);
  return reader.end().errorCause;
}

/** After a step was accepted: runs the check if it is due, and gives the result of one that is running. */
export type StripChecker = (
  step: Outgoing,
  target: Omit<CheckTarget, "model">,
) => Promise<boolean | undefined> | undefined;

export function createStripChecker({ support, notices, closing }: Engine): StripChecker {
  const running = new Map<string, Promise<boolean | undefined>>();

  async function check(key: string, target: CheckTarget): Promise<boolean | undefined> {
    const strips = (await support.claimStripCheck(key)) ? await stripsUpdates(target, closing) : undefined;
    // Another process may have made the check.
    if (strips === undefined) return knownToStrip(key);
    await support.noteStripCheck(key, strips);
    if (strips) warn(key, target);
    else notices.clear(`strips ${key}`, `Effort updates reach ${target.model} again.`);
    return strips;
  }

  async function knownToStrip(key: string): Promise<true | undefined> {
    return (await support.get(key, "")).strips || undefined;
  }

  function warn(key: string, { url, model }: CheckTarget): void {
    notices.raise(
      `strips ${key}`,
      `${url.host} removes effort updates before they reach ${model}, so every step there runs at your own effort. Update that gateway, or go to the provider directly.`,
    );
  }

  return ({ plan, edit }, { url, ...way }) => {
    const { upstreamKey: key, support: known, conversation } = plan;
    if (!edit?.updates.length || makerAt(url.hostname)) return undefined;
    const target = { ...way, url, model: conversation.modelName };
    if (known.strips) warn(key, target);
    if (known.stripCheckDue && !running.has(key))
      running.set(
        key,
        check(key, target).finally(() => running.delete(key)),
      );
    // A check may have ended since this step was planned.
    return running.get(key) ?? knownToStrip(key);
  };
}
