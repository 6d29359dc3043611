import {
  allowedEfforts,
  type Call,
  type Controls,
  type Deciders,
  type Decision,
  decide,
  verdictOf,
} from "./decide.ts";
import { digest } from "./digest.ts";
import { clamp, isEffort, rank } from "./effort.ts";
import { clientEffort, effortInForce, isUnderWay } from "./history.ts";
import { type Lookup, type Past, recall } from "./lineage/find-lineage.ts";
import type { Recorded } from "./lineage/record-lineage.ts";
import type { Lineage, Records } from "./lineage/store.ts";
import { RefusedStep, type Step, spliced, untouched } from "./step.ts";
import type { Conversation, Unroutable } from "./wire.ts";

/**
 * Decides what to send for one request. Yields nothing for a request that is none of the router's business.
 * Rejects with a `RejectedRequestError`, or with the abort reason once the client has left.
 */
export type Router = <Sent>(
  conversation: Conversation<Sent> | Unroutable<Sent>,
  call: Call,
) => Promise<Step<Sent> | undefined>;

export function createRouter(deciders: Deciders, records: Records): Router {
  const { controls } = deciders;

  async function replayOnly<Sent>(
    { bound, unroutable }: Unroutable<Sent>,
    call: Call,
  ): Promise<Step<Sent> | undefined> {
    const past = bound && (await recall(records, bound, lookup(deciders, bound, call)));
    if (!bound || !past?.lineage.updates.length) return undefined;
    return { ...spliced(bound, past, past.lineage), kind: "unroutable", reason: unroutable };
  }

  return async (conversation, call) => {
    if ("unroutable" in conversation)
      return (
        (await replayOnly(conversation, call)) ??
        (call.unchosen ? undefined : pass(controls, conversation, call))
      );

    const past = await recall(records, conversation, lookup(deciders, conversation, call));
    if (call.unchosen && (past.sent === 0 || call.fixed)) return undefined;
    if (call.side || conversation.side) return replay(conversation, past, call);
    if (call.fixed) return fix(controls, conversation, past, call);

    const decision = await decide(deciders, conversation, past, call);
    call.signal.throwIfAborted();
    if (decision.source === "fallback" && controls.fallback === "error")
      throw unavailable(conversation, decision);
    if (controls.shadow && changesNothing(conversation, past, decision)) {
      return { ...decision, ...untouched(conversation, past) };
    }

    const { lineage, lost }: Recorded = past.decided
      ? past
      : await past.record(apply(conversation, past, decision));
    if (!lost && decision.source === "predicted") void settle(past, decision);
    return explain(spliced(conversation, past, lineage), decision, lost);
  };
}

function lookup({ controls, judge }: Deciders, conversation: Conversation, call: Call): Lookup {
  const { pin, unchosen, seen } = call;
  const joinedAt = unroutedBase(conversation, call);
  const { baseEffort, minEffort, maxEffort, shadow } = controls;
  return {
    policy: digest(JSON.stringify([judge.id, pin, unchosen, minEffort, maxEffort, shadow])),
    baseEffort,
    // A variant shows as the client's request-level effort, but never reached the upstream as one.
    stated: joinedAt ?? (pin && !shadow ? undefined : conversation.stated),
    stranger: (unchosen && !seen?.routed) || (isUnderWay(conversation.items) && joinedAt !== undefined),
    blindEffort: pin ?? clamp(baseEffort, allowedEfforts(controls, conversation)),
  };
}

/** The request-level effort that this model has had in the session without routing. */
function unroutedBase({ model }: Conversation, { seen }: Call): string | undefined {
  return seen?.unrouted?.model === model.id ? seen.unrouted.effort : undefined;
}

function pass(controls: Controls, { model, unroutable }: Unroutable, call: Call): Step<never> {
  const step = { kind: "unroutable", model, reason: unroutable } as const;
  if (controls.unroutable === "pass" || call.side) return step;
  throw new RefusedStep(
    step,
    "unroutable",
    `This request cannot be routed (${unroutable}), and unroutable is "reject". Change the request, or set unroutable to "pass".`,
  );
}

function replay<Sent>(conversation: Conversation<Sent>, past: Past, { fixed }: Call): Step<Sent> {
  const lineage = fixed ? { ...past.lineage, updates: [] } : past.lineage;
  return {
    ...(past.sent > 0 ? spliced(conversation, past, lineage) : untouched(conversation, past)),
    kind: "side",
  };
}

/** Where updates cannot go, one effort serves throughout: changing it would cost the cache. */
async function fix<Sent>(
  controls: Controls,
  conversation: Conversation<Sent>,
  past: Past,
  call: Call,
): Promise<Step<Sent>> {
  const reason = "updates_unsupported";
  if (controls.shadow) return { ...untouched(conversation, past), source: "held", reason };
  const base = call.pin
    ? clamp(call.pin, conversation.model.efforts)
    : (unroutedBase(conversation, call) ??
      clamp(controls.fallbackEffort, allowedEfforts(controls, conversation)));
  // Recorded, so that after a restart the conversation goes on at this base.
  const lineage = { base, updates: [], added: false };
  await past.amend(lineage);
  return {
    ...spliced(conversation, past, lineage),
    effort: base || undefined,
    source: call.pin ? "pinned" : "fallback",
    reason,
  };
}

function unavailable({ model }: Conversation, { classification }: Decision): RefusedStep {
  const permanent = ["auth", "http_4xx", "blocked"].includes(classification?.category ?? "");
  return new RefusedStep(
    { kind: "step", model: model.id, classification },
    "classifier_unavailable",
    `The classifier gave no verdict (${classification?.category ?? classification?.fallback}), and fallback is "error". Mend the classifier, or set fallback to "fixed".`,
    permanent ? 400 : 503,
  );
}

/** Whether the client's request, with nothing to replay, already runs at the decided effort. */
function changesNothing(conversation: Conversation, past: Past, { effort }: Decision): boolean {
  return (
    past.sent === 0 &&
    (effort === undefined || effort === (clientEffort(conversation) ?? conversation.model.defaultEffort))
  );
}

/** The lineage with the decision in it. An effort already in force needs no update, where it can be seen. */
function apply(conversation: Conversation, past: Past, { effort, classification }: Decision): Lineage {
  const verdict = verdictOf(classification);
  const next = verdict ? { ...past.lineage, verdict, settled: true } : past.lineage;
  if (!isEffort(effort)) return next;
  if (!conversation.detached && effort === effortInForce(conversation.items, next)) return next;
  const at = conversation.slot(past.sent, next.updates);
  if (at === undefined) return next;
  // Where a wire offers a place that is taken, the update there has not been answered, and gives way.
  return {
    ...next,
    updates: [...next.updates.filter((update) => update.at !== at), { at, effort }],
    added: true,
  };
}

/** Leaves a predicted step's verdict for the next step, which waits if the guess was too low. */
async function settle(past: Past, { effort, pending }: Decision): Promise<void> {
  const verdict = verdictOf(await pending);
  if (verdict && isEffort(effort))
    await past.amend({ verdict, settled: rank(effort) >= rank(verdict.effort) });
}

/** Says where the step's effort came from, which is not the decision if that could not be applied. */
function explain<Sent>(step: Step<Sent>, decision: Decision, lost: Recorded["lost"]): Step<Sent> {
  const explained = { ...decision, ...step };
  if (lost === "overtaken") return { ...explained, source: "repeat" };
  if (lost === "unsaved") return { ...explained, source: "held", reason: "store_unavailable" };
  const applied = decision.effort === undefined || decision.effort === step.effort;
  return applied ? explained : { ...explained, source: "held", reason: "no_slot" };
}
