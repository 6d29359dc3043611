import { effortInForce, effortOfTurn, statedEffort } from "./history.ts";
import type { Attempt } from "./plainer-attempts.ts";
import type { Plan, StepFacts } from "./step.ts";

const REASONS: Record<Attempt["kind"], string | undefined> = {
  planned: undefined,
  without_new_updates: "update_refused",
  without_newest_answered_update: "update_refused",
  with_updates: undefined,
  other_record: undefined,
  without_borrowed_updates: undefined,
  drop_thinking: "record_lost",
  keep_thinking: undefined,
  without_summaries: undefined,
  original: "update_refused",
  drop_updates_and_thinking: "update_refused",
  update_headers: undefined,
};

/** What the log says about a request that went out as `attempt`: the effort that ran, and not the one decided. */
export function stepFacts(plan: Plan, attempt: Attempt): StepFacts {
  const { conversation, found, support } = plan;
  const { action, ...decision } = plan.decision;
  const { lineage } = attempt;
  const earlier = {
    ...lineage,
    updates: lineage.addedUpdate ? lineage.updates.slice(0, -1) : lineage.updates,
  };
  const effort = effortThatRuns(plan, attempt);
  const notApplied = action.kind === "set" && effort !== action.effort;

  const facts: StepFacts = {
    ...decision,
    model: conversation.model.id,
    effort,
    trigger: decision.kind === "step" ? plan.summary.trigger : undefined,
    ownEffort: decision.kind === "step" ? plan.ownEffort : undefined,
    draw: plan.draw,
    source: notApplied ? "held" : decision.source,
    reason:
      (conversation.refusalRepair ? undefined : REASONS[attempt.kind]) ??
      decision.reason ??
      (notApplied ? "no_slot" : undefined),
  };
  if (conversation.items.length === 0 && decision.kind === "unroutable") return facts;
  return {
    ...facts,
    previousEffort: found.sent > 0 ? effortInForce(conversation.items, earlier, found.sent) : undefined,
    baseEffort: lineage.base || undefined,
    status: found.status,
    replayed: earlier.updates.length,
    stripped: support.strips && lineage.updates.length > 0,
  };
}

function effortThatRuns({ conversation, decision }: Plan, { lineage }: Attempt): string | undefined {
  const { items, history, earlierStatement } = conversation;
  const isRouted = decision.source !== "shadow" && decision.action.kind !== "no_updates";
  // A hidden history may end in an earlier update, so only an effort stated in this request is certain.
  if (history.kind === "hidden" && isRouted) return effortInForce(items, { ...lineage, base: "" });
  if (history.kind === "hidden" && earlierStatement)
    return earlierStatement.persistent ? undefined : statedEffort(conversation);
  const inForce = conversation.updateRule === "signed_once_a_turn" ? effortOfTurn : effortInForce;
  return inForce(items, lineage) ?? (decision.source === "shadow" ? statedEffort(conversation) : undefined);
}
