import { verdictOf } from "./effort-question.ts";
import type { Lineage, VerdictHistory } from "./lineage/lineage.ts";
import { correctLineage, decisionEntries } from "./lineage/record-lineage.ts";
import type { LineageEntry, ResilientStore } from "./lineage/store.ts";
import { recordThreadReply } from "./lineage/threads.ts";
import type { Notices } from "./notices.ts";
import type { Attempt } from "./plainer-attempts.ts";
import { extendHistory } from "./prediction/verdict-history.ts";
import type { Refusal } from "./refusal.ts";
import type { Decision, Plan } from "./step.ts";
import type { ProvenRefusal, UpstreamSupport } from "./upstream-support.ts";
import { isSideRequest } from "./what-is-asked.ts";

/** The parts that an accepted request can change. */
export interface Learners {
  readonly store: ResilientStore;
  readonly support: UpstreamSupport;
  readonly notices: Notices;
}

export interface AcceptedReply {
  /** False if the host stopped waiting for the reply's first event, which may yet be an error. */
  readonly begun: boolean;
  /** The reply's id, under which a thread goes on. */
  readonly id?: string | undefined;
}

interface Acceptance {
  readonly plan: Plan;
  readonly attempt: Attempt;
  /** The refusals that came before it. */
  readonly refusals: readonly Refusal[];
  readonly reply: AcceptedReply;
}

/** A new update that an upstream does not take. */
export interface Blame extends ProvenRefusal {
  readonly upstreamKey: string;
  readonly model: string;
}

/**
 * Once an attempt is accepted, and only then: corrects the record, remembers the cause and tells the user. Returns
 * a cause that only the end of the reply can prove.
 */
export async function keepWhatWorked(learners: Learners, acceptance: Acceptance): Promise<Blame | undefined> {
  const { store, support, notices } = learners;
  const { plan, attempt, reply } = acceptance;
  const { conversation, call, found, decision, upstreamKey } = plan;
  const wasFallback = attempt.lineage.fallback === "unanswered";
  const lineage: Lineage = wasFallback ? { ...attempt.lineage, fallback: "answered" } : attempt.lineage;

  if (reply.begun && attempt.kind !== "original" && lineage.updates.length > 0) {
    support.noteAccepted(
      upstreamKey,
      lineage.updates.map(({ effort }) => effort),
    );
    notices.clear(`no updates ${upstreamKey}`, `Effort updates reach ${conversation.model.id} again.`);
    const added = lineage.addedUpdate && lineage.updates.at(-1)?.effort;
    if (added)
      notices.clear(`refused ${upstreamKey} ${added}`, `The upstream accepts ${added} effort again.`);
  }
  // No later request continues a side request, which may even be for another model, so it changes no record.
  // Nor does a repair that is needed only while thinking is off.
  const changesRecord = !isSideRequest(conversation, call) && !conversation.refusalRepair;
  const blamed = reply.begun && changesRecord ? explainRefusals(notices, acceptance) : undefined;
  if (blamed && !blamed.reachedClient) blame(learners, blamed);
  // A second try on a model that takes no updates leaves the first try's record, which its reply still needs.
  const keepsFirstTry = decision.kind === "unroutable" && found.sent === conversation.items.length;
  if ((attempt.kind !== "planned" || wasFallback) && changesRecord && !keepsFirstTry)
    await correctLineage(store, conversation, found, recordOf(plan, lineage));
  // The thread holds just what went out, so this record is whole even after a failed read.
  if (conversation.history.kind === "thread" && reply.id)
    await recordThreadReply(store, conversation, lineage, reply.id);
  if (decision.source === "predicted")
    void recordLateVerdict(
      store,
      decision,
      found.recorded?.verdicts,
      decisionEntries(conversation, found, lineage),
    );
  return blamed?.reachedClient ? blamed : undefined;
}

/** Whether a model that takes no updates has got the conversation without those of an earlier model. */
function wentWithoutOthersUpdates({ conversation: { model, history }, found }: Plan, sent: Lineage): boolean {
  const hasUpdates = Boolean(found.recorded?.updates.length);
  return model.efforts.length === 0 && history.kind === "request" && hasUpdates && sent.updates.length === 0;
}

/** What went out, but with any updates that an earlier model's thinking still needs. */
function recordOf(plan: Plan, sent: Lineage): Lineage {
  const { recorded } = plan.found;
  if (!recorded || !wentWithoutOthersUpdates(plan, sent)) return sent;
  const refusedBy = new Set(recorded.refusedBy).add(plan.conversation.model.id);
  return { ...sent, updates: recorded.updates, refusedBy: [...refusedBy] };
}

/** What the accepted attempt left out was the cause. Tells of any loss, and returns the new update, if that was it. */
function explainRefusals(notices: Notices, { plan, attempt, refusals }: Acceptance): Blame | undefined {
  const { conversation, found, upstreamKey, lineage: planned } = plan;
  const model = conversation.model.id;
  const removed = planned.updates.slice(attempt.lineage.updates.length);
  const last = removed.at(-1);

  if (attempt.lineage.dropsThinking && !planned.dropsThinking) noteDroppedThinking(notices, found.keys.owner);
  const hadWrongRecord = attempt.kind === "other_record" || attempt.kind === "without_borrowed_updates";
  if (!last || attempt.kind === "planned" || hadWrongRecord) return undefined;
  if (wentWithoutOthersUpdates(plan, attempt.lineage)) return undefined;
  const onlyNewUpdates = conversation.items.slice(removed[0]?.at).every(({ kind }) => kind !== "model");
  if (!onlyNewUpdates) {
    notices.raise(
      `updates given up ${found.keys.owner}`,
      `The upstream now refuses this conversation's earlier effort updates for ${model}, so they were given up. That costs the prompt cache once.`,
    );
    return undefined;
  }
  return {
    upstreamKey,
    model,
    owner: found.keys.owner,
    effort: last.effort,
    ofAllUpdates: refusals.some(({ cause }) => cause === "updates"),
    reachedClient: refusals.length === 0,
  };
}

/** Remembers that the update was refused, and tells the user. */
export function blame({ support, notices }: Learners, { upstreamKey, model, ...refusal }: Blame): void {
  if (support.noteRefused(upstreamKey, refusal)) {
    notices.raise(
      `no updates ${upstreamKey}`,
      `This upstream refuses effort updates for ${model}, so for the next hour it runs at your own effort.`,
    );
  } else {
    notices.raise(
      `refused ${upstreamKey} ${refusal.effort}`,
      `The upstream refused to change ${model} to ${refusal.effort} effort, so the request was sent without that change.`,
    );
  }
}

/**
 * The conversation's name, if neither the store nor the host knows it. A client that asks for the drop itself
 * gets no refusal, so dropped thinking in the reply is then the only sign of a lost record.
 */
export function mayHaveLostRecord({ found, call }: Plan): string | undefined {
  const { routed, unrouted } = call.sessionHistory ?? {};
  return found.status === "new" && !routed && !unrouted ? found.keys.owner : undefined;
}

export function noteDroppedThinking(notices: Notices, conversation: string): void {
  notices.raise(
    `dropped thinking ${conversation}`,
    "The model's earlier thinking no longer matches this conversation, because the client rewrote its history, an earlier effort is no longer allowed, or the router's record of it is gone. That thinking is dropped from now on, which costs the prompt cache once.",
  );
}

/** Leaves a predicted step's verdict for the next step, which waits if it comes first. */
async function recordLateVerdict(
  store: ResilientStore,
  { forecast, pendingClassification }: Decision,
  earlier: VerdictHistory | undefined,
  entries: readonly LineageEntry[],
): Promise<void> {
  const verdict = verdictOf(await pendingClassification);
  const [own] = entries;
  if (!verdict || !forecast || !own) return;
  // Writing a record makes it the newest, which is wrong if the request was sent again under other settings.
  const [newest] = (await store.find([own.hash])).entries;
  if (newest?.policy !== own.policy) return;
  const verdicts = extendHistory(earlier, forecast, verdict);
  await store.replace(
    entries.map((entry) => ({ ...entry, lineage: { ...entry.lineage, verdict, verdicts } })),
  );
}
