import {
  allowedEfforts,
  type Call,
  type Deciders,
  type Decision,
  decide,
  UNSTATED,
  verdictOf,
} from "./decision.ts";
import { digest } from "./digest.ts";
import { clamp, isEffort } from "./effort.ts";
import { clientEffort, effortInForce } from "./history.ts";
import { type Past, type Records, recall } from "./lineage.ts";
import { Refusal } from "./refusal.ts";
import type { Lineage } from "./store.ts";
import type { Conversation, Unroutable } from "./wire.ts";

export const KINDS = ["step", "side", "unroutable"] as const;

/** What to send for one request, and the facts that the log keeps about it. */
export interface Step<Sent = unknown> extends Partial<Decision> {
  /** Absent when the request goes out untouched. */
  readonly body?: Sent;
  readonly kind: (typeof KINDS)[number];
  readonly model: string | null;
  readonly previousEffort?: string | undefined;
  readonly status?: Past["status"];
  readonly replayed?: number;
  /** Present when this step's own update goes out, as item number `index`. */
  readonly update?: { readonly index: number; retract(): Promise<Step<Sent>> };
}

/** A refusal that the user's settings ask for. The log still gets the step's facts. */
export class RefusedStep extends Refusal {
  readonly step: Step;

  constructor(step: Step, code: string, message: string, status?: number) {
    super(code, message, status);
    this.step = step;
  }
}

export interface Router {
  /** Rejects with a `Refusal`, or with the abort reason once the client has left. */
  route<Sent>(conversation: Conversation<Sent> | Unroutable, call: Call): Promise<Step<Sent>>;
  /** For an upstream that takes no updates: one effort throughout, since changing it would cost the cache. */
  fix<Sent>(conversation: Conversation<Sent>, call: Call): Step<Sent>;
}

export function createRouter(deciders: Deciders, records: Records): Router {
  const { controls, judge } = deciders;
  const { baseEffort, minEffort, maxEffort, shadow } = controls;

  async function route<Sent>(conversation: Conversation<Sent> | Unroutable, call: Call): Promise<Step<Sent>> {
    if ("unroutable" in conversation) return pass(conversation, call);

    const policy = digest(JSON.stringify([judge.id, call.pin, minEffort, maxEffort, shadow]));
    // A variant shows as the client's request-level effort, but never reached the upstream as one.
    const stated = call.pin && !shadow ? undefined : conversation.stated;
    const past = await recall(records, conversation, { policy, baseEffort, stated });
    if (call.side || conversation.side) {
      return { ...(past.sent > 0 ? send(conversation, past) : leave(conversation, past)), kind: "side" };
    }

    const decision = await decide(deciders, conversation, past, call);
    call.signal.throwIfAborted();
    if (decision.source === "fallback" && controls.fallback === "error")
      throw unavailable(conversation, decision);
    if (shadow && changesNothing(conversation, past, decision))
      return { ...decision, ...leave(conversation, past) };

    const proposed = apply(conversation, past, decision);
    const lineage = past.decided ? past.lineage : await past.record(proposed);
    return explain(send(conversation, past, lineage), decision, lineage === proposed || past.decided);
  }

  function pass({ model, unroutable }: Unroutable, call: Call): Step<never> {
    const step = { kind: "unroutable", model, reason: unroutable } as const;
    if (controls.unroutable === "pass" || call.side) return step;
    throw new RefusedStep(
      step,
      "unroutable",
      `This request cannot be routed (${unroutable}), and unroutable is "reject". Change the request, or set unroutable to "pass".`,
    );
  }

  function fix<Sent>(conversation: Conversation<Sent>, call: Call): Step<Sent> {
    const { model } = conversation;
    const kind = call.side || conversation.side ? "side" : "step";
    const facts = { kind, model: model.id, reason: "updates_unsupported", status: "untracked" } as const;
    if (shadow) return { ...facts, effort: clientEffort(conversation), source: "shadow" };
    const effort = call.pin
      ? clamp(call.pin, model.efforts)
      : clamp(controls.fallbackEffort, allowedEfforts(controls, conversation));
    return {
      ...facts,
      effort,
      source: call.pin ? "pinned" : "fallback",
      body: conversation.write(effort, []),
    };
  }

  return { route, fix };
}

function unavailable({ model }: Conversation, { judgement }: Decision): RefusedStep {
  const lasting = ["auth", "http_4xx", "blocked"].includes(judgement?.category ?? "");
  return new RefusedStep(
    { kind: "step", model: model.id, judgement },
    "classifier_unavailable",
    `The classifier gave no verdict (${judgement?.category ?? judgement?.fallback}), and fallback is "error". Mend the classifier, or set fallback to "fixed".`,
    lasting ? 400 : 503,
  );
}

/** Whether the client's request, with nothing to replay, already runs at the decided effort. */
function changesNothing(conversation: Conversation, past: Past, { effort }: Decision): boolean {
  return past.sent === 0 && (effort === undefined || effort === (clientEffort(conversation) ?? UNSTATED));
}

/** The lineage with the decision in it. An effort already in force needs no update, where it can be seen. */
function apply(conversation: Conversation, past: Past, { effort, judgement }: Decision): Lineage {
  const next = { ...past.lineage, verdict: verdictOf(judgement) ?? past.lineage.verdict };
  if (!isEffort(effort)) return next;
  if (!conversation.detached && effort === effortInForce(conversation.items, next)) return next;
  const at = conversation.slot(past.sent, next.updates);
  return at === undefined ? next : { ...next, updates: [...next.updates, { at, effort }], added: true };
}

function leave(conversation: Conversation, { status }: Past): Step<never> {
  return { kind: "step", model: conversation.model.id, effort: clientEffort(conversation), status };
}

function send<Sent>(
  conversation: Conversation<Sent>,
  past: Past,
  lineage: Lineage = past.lineage,
): Step<Sent> {
  const { items, detached } = conversation;
  const own = lineage.added ? lineage.updates.at(-1) : undefined;
  const without = own ? { ...lineage, updates: lineage.updates.slice(0, -1), added: undefined } : lineage;
  const retract = async (): Promise<Step<Sent>> => {
    await past.amend(without);
    return { ...send(conversation, past, without), source: "held", reason: "update_refused" };
  };
  return {
    kind: "step",
    model: conversation.model.id,
    body: conversation.write(lineage.base, lineage.updates),
    effort: detached && !own ? clientEffort(conversation) : effortInForce(items, lineage),
    previousEffort: past.sent > 0 ? effortInForce(items.slice(0, past.sent), without) : undefined,
    status: past.status,
    replayed: without.updates.length,
    update: own && { index: own.at + without.updates.length, retract },
  };
}

/** Says where the step's effort came from, which is not the decision if that could not be applied. */
function explain<Sent>(step: Step<Sent>, decision: Decision, won: boolean): Step<Sent> {
  const explained = { ...decision, ...step };
  if (!won) return { ...explained, source: "repeat" };
  const applied = decision.effort === undefined || decision.effort === step.effort;
  return applied ? explained : { ...explained, source: "held", reason: "no_slot" };
}
