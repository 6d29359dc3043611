import { isSide } from "../call.ts";
import type { Plan, StepFacts } from "../decide/situation.ts";
import type { Lineage } from "../lineage/lineage.ts";
import { effortInForce, effortOfTurn, statedEffort } from "../read/history.ts";

/** What the log says about a request that went out with `lineage`: the effort that ran, and not the one decided. */
export function stepFacts(plan: Plan, lineage: Lineage, sends: number): StepFacts {
  const { conversation, found } = plan;
  const { action, ...decision } = plan.decision;
  const earlier = {
    ...lineage,
    updates: lineage.addedUpdate ? lineage.updates.slice(0, -1) : lineage.updates,
  };
  const effort = effortThatRuns(plan, lineage);
  const notApplied = action.kind === "set" && effort !== action.effort;

  const facts: StepFacts = {
    ...decision,
    // A title is one on any model.
    kind: isSide(plan.call.intent) ? "side" : decision.kind,
    model: conversation.model.id,
    effort,
    trigger: decision.kind === "step" ? plan.summary.trigger : undefined,
    ownEffort: decision.kind === "step" ? plan.efforts.own : undefined,
    isTagged: plan.efforts.isTagged,
    draw: plan.draw,
    source: notApplied ? "held" : decision.source,
    reason: reasonOfResend(plan, lineage) ?? decision.reason ?? (notApplied ? "no_slot" : undefined),
    sends,
  };
  if (conversation.items.length === 0 && decision.kind === "unroutable") return facts;
  return {
    ...facts,
    previousEffort: found.sent > 0 ? effortInForce(conversation.items, earlier, found.sent) : undefined,
    baseEffort: lineage.base || undefined,
    status: found.status,
    replayed: earlier.updates.length,
    hasUpdates: lineage.updates.length > 0,
    stripped: plan.strips && lineage.updates.length > 0,
  };
}

function reasonOfResend({ decision, lineage: planned }: Plan, sent: Lineage): string | undefined {
  if (decision.kind === "unroutable") return undefined;
  if (sent.updates.length < planned.updates.length) return "update_refused";
  return sent.dropsThinking && !planned.dropsThinking ? "record_lost" : undefined;
}

function effortThatRuns({ conversation, decision }: Plan, lineage: Lineage): string | undefined {
  const { items, history, earlierStatement } = conversation;
  const isRouted = decision.source !== "shadow" && decision.action.kind !== "no_updates";
  // A hidden history may end in an earlier update, so only an effort stated in this request is certain.
  if (history.kind === "hidden" && isRouted) return effortInForce(items, { ...lineage, base: "" });
  if (history.kind === "hidden" && earlierStatement)
    return earlierStatement.persistent ? undefined : statedEffort(conversation);
  const inForce = conversation.updateRule === "signed_once_a_turn" ? effortOfTurn : effortInForce;
  return inForce(items, lineage) ?? (decision.source === "shadow" ? statedEffort(conversation) : undefined);
}
