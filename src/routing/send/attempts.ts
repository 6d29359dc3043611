import { requestLevelEffort } from "../decide/apply-decision.ts";
import type { Plan } from "../decide/situation.ts";
import type { Lineage } from "../lineage/lineage.ts";
import type { Update } from "../read/conversation.ts";
import { answeredUpdates, isUnderWay } from "../read/history.ts";

/**
 * Without whatever this conversation has not had accepted: a new effort, summaries, a header. Nothing is given up
 * for good (summaries, a thread's header, the cache) unless `wasRefused`, since a 500 usually passes.
 */
export function withoutWhatIsNew(plan: Plan, sent: Lineage, wasRefused: boolean): Lineage {
  const { conversation, found } = plan;
  const { history, items, requestEffort = "" } = conversation;
  const earlier = history.kind === "hidden" ? sent : isUnderWay(items) ? found.recorded : undefined;
  const updates = acceptedUpdates(plan, sent);
  const summaries = sent.summaries && (earlier?.summaries ?? (wasRefused ? "refused" : undefined));
  const addedUpdate = sent.addedUpdate && updates.at(-1) === sent.updates.at(-1);
  if (updates.length > 0) return { ...sent, updates, addedUpdate, summaries };

  // With no update left, the request-level effort is the one that runs.
  const base = requestLevelEffort(plan, earlier, false);
  const losesCache = isUnderWay(items) && base !== sent.base && base !== requestEffort;
  if (losesCache && !wasRefused) return sent;
  const keepsHeader = history.kind === "thread" && (history.held > 0 || !wasRefused);
  const updateHeader = keepsHeader ? sent.updateHeader : undefined;
  return { ...sent, base, updates, addedUpdate: false, summaries, updateHeader };
}

function acceptedUpdates(
  { conversation, decision, efforts: { typed } }: Plan,
  sent: Lineage,
): readonly Update[] {
  const { items, model, history } = conversation;
  const answered = answeredUpdates(items, sent);
  if (answered.length === 0) return [];
  if (decision.kind === "unroutable" && history.kind === "request") {
    // They were accepted on another model or in another thinking mode, which says nothing about this one.
    return model.efforts.length > 0 && answered.length < sent.updates.length ? answered : [];
  }
  // An effort that the user has typed stays too, since no other may run in its place.
  const efforts = [sent.base || model.defaultEffort, typed, ...answered.map(({ effort }) => effort)];
  return sent.updates.filter(({ effort }) => efforts.includes(effort));
}

/** What makes a request match its past again, if anything can. */
export function withRepair({ conversation }: Plan, sent: Lineage): Lineage {
  // A thread that we have no record of may have begun with our header.
  if (conversation.history.kind === "after_reply") return { ...sent, updateHeader: true };
  return { ...sent, dropsThinking: true, dropsThinkingBefore: conversation.items.length };
}

/** Whether `sent` lacks a planned update that a reply depends on. */
export function givesUpUpdates({ conversation, lineage }: Plan, sent: Lineage): boolean {
  return answeredUpdates(conversation.items, lineage).length > sent.updates.length;
}

/** What a lineage changes in the client's request. A part that it leaves alone is `false`. */
function changesIn({ conversation }: Plan, lineage: Lineage): unknown[] {
  const { base, updates, dropsThinking, dropsThinkingBefore = true, summaries, updateHeader } = lineage;
  return [
    base !== (conversation.requestEffort ?? "") && base,
    updates.length > 0 && updates,
    Boolean(dropsThinking && conversation.canDropThinking) && dropsThinkingBefore,
    summaries === "asked",
    updateHeader === true,
  ];
}

export function changesAnything(plan: Plan, lineage: Lineage): boolean {
  return changesIn(plan, lineage).some((change) => change !== false);
}

export function isSameRequest(plan: Plan, a: Lineage, b: Lineage): boolean {
  return JSON.stringify(changesIn(plan, a)) === JSON.stringify(changesIn(plan, b));
}
