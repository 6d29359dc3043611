import { applyDecision, clientLineage, continuedLineage } from "./apply-decision.ts";
import { baseEffort } from "./base-effort.ts";
import { answeredUpdates, effortInForce } from "./history.ts";
import type { Lineage } from "./lineage/lineage.ts";
import type { Plan } from "./step.ts";

/** One way to send a request. */
export interface Attempt {
  readonly kind: /** As decided. */
    | "planned"
    /** Without the updates that no reply depends on. */
    | "without_new_updates"
    /** Also without the newest update that a reply follows. */
    | "without_newest_answered_update"
    /** Without asking for reasoning summaries. */
    | "without_summaries"
    /** With the earlier updates, for a request that first went without them. */
    | "with_updates"
    /** With the updates of another reply to the previous request. */
    | "other_record"
    /** Without the updates of an opening that may be another conversation's. */
    | "without_borrowed_updates"
    /** Asking the upstream to drop thinking that no longer matches. */
    | "drop_thinking"
    /** No longer asking for that, since some gateways refuse it. */
    | "keep_thinking"
    /** The client's own bytes. */
    | "original"
    /** Without any update, and dropping the thinking that was signed against them. */
    | "drop_updates_and_thinking"
    /** With the headers that updates need, for a thread that we have no record of and that may hold some. */
    | "update_headers";
  readonly lineage: Lineage;
}

/** Each costs a request. */
const MAX_OTHER_RECORDS = 3;

/** The attempts that may follow a refusal of the planned request, from the least loss to the most. */
export function plainerAttempts(plan: Plan): Attempt[] {
  const { conversation, found, lineage } = plan;
  const noSummaries = { summaries: lineage.summaries && "refused" } as const;
  const original = { ...clientLineage(plan), ...noSummaries };
  const dropsThinkingBefore = conversation.items.length;
  const attempts: Attempt[] = [];

  const withoutNew = withoutNewUpdates(plan);
  if (withoutNew) attempts.push({ kind: "without_new_updates", lineage: withoutNew });
  if (lineage.summaries === "asked")
    attempts.push({ kind: "without_summaries", lineage: { ...lineage, ...noSummaries } });
  if (conversation.refusalRepair === "replay_updates" && found.recorded?.updates.length)
    attempts.push({ kind: "with_updates", lineage: { ...continuedLineage(plan, true), addedUpdate: false } });
  for (const recorded of conversation.canDropThinking ? found.alternatives.slice(0, MAX_OTHER_RECORDS) : [])
    attempts.push({
      kind: "other_record",
      lineage: applyDecision({ ...plan, found: { ...found, recorded } }, plan.decision),
    });
  if (found.match === "borrowed" && conversation.canDropThinking) {
    const updates = lineage.addedUpdate ? lineage.updates.slice(-1) : [];
    attempts.push({ kind: "without_borrowed_updates", lineage: { ...lineage, updates } });
  }
  if (conversation.canDropThinking) {
    const dropsThinking = !lineage.dropsThinking;
    attempts.push({
      kind: dropsThinking ? "drop_thinking" : "keep_thinking",
      lineage: { ...lineage, dropsThinking, dropsThinkingBefore },
    });
  }
  // If the correction after a refusal was never stored, the newest "answered" update is one that never ran.
  const answered = answeredUpdates(conversation.items, lineage);
  const withoutNewest = { ...lineage, updates: answered.slice(0, -1), addedUpdate: false };
  if (
    conversation.updateRule === "every_step" &&
    answered.length > 1 &&
    keepsStatedEffort(plan, withoutNewest)
  )
    attempts.push({ kind: "without_newest_answered_update", lineage: withoutNewest });
  attempts.push({ kind: "original", lineage: original });
  if (conversation.canDropThinking)
    attempts.push({
      kind: "drop_updates_and_thinking",
      lineage: { ...original, dropsThinking: true, dropsThinkingBefore },
    });
  if (conversation.history.kind === "after_reply")
    attempts.push({ kind: "update_headers", lineage: original });
  return attempts;
}

function withoutNewUpdates(plan: Plan): Lineage | undefined {
  const { conversation, found, support, lineage } = plan;
  const updates = answeredUpdates(conversation.items, lineage);
  if (updates.length === lineage.updates.length) return undefined;

  // With no update left, the request-level effort is the one that runs.
  const recorded = support.accepted ? { ...lineage, ...found.recorded } : found.recorded;
  const base = updates.length > 0 ? lineage.base : baseEffort({ ...plan, recorded, updatesWork: false });
  const plainer = { ...lineage, base, updates, addedUpdate: false };
  return keepsStatedEffort(plan, plainer) ? plainer : undefined;
}

/** An effort that the client's own request states must run, even if that takes sending the request as it is. */
function keepsStatedEffort(plan: Plan, plainer: Lineage): boolean {
  const { conversation, call, decision, lineage } = plan;
  const wanted = effortInForce(conversation.items, lineage);
  const stated = call.intent.kind !== "route" || decision.source === "pinned" || decision.source === "shadow";
  const mustRun = stated && wanted === plan.ownEffort;
  const runs = effortInForce(conversation.items, plainer) ?? conversation.model.defaultEffort;
  return !mustRun || runs === wanted;
}

/** What an attempt changes in the client's request. A part that it leaves alone is `false`. */
function changesMade({ conversation }: Plan, { kind, lineage }: Attempt): Record<string, unknown> {
  const dropsThinking = Boolean(lineage.dropsThinking && conversation.canDropThinking);
  return {
    base: lineage.base !== (conversation.requestEffort ?? "") && lineage.base,
    updates: kind !== "original" && lineage.updates.length > 0 && lineage.updates,
    dropsThinkingBefore: dropsThinking && (lineage.dropsThinkingBefore ?? true),
    summaries: lineage.summaries === "asked",
    headers: kind === "update_headers",
  };
}

/** Equal for two attempts that would send the same request. */
export function fingerprint(plan: Plan, attempt: Attempt): string {
  return JSON.stringify(changesMade(plan, attempt));
}

/** Whether an attempt would send the client's request as it is. */
export function isOriginal(plan: Plan, attempt: Attempt): boolean {
  return Object.values(changesMade(plan, attempt)).every((change) => change === false);
}
