import { type Blame, blame, explainRefusals, wentWithoutOthersUpdates } from "./blame.ts";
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
import type { UpstreamSupport } from "./upstream-support.ts";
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

/**
 * Once an attempt is accepted, and only then: corrects the record, remembers the cause and tells the user. Returns
 * a cause that only the end of the reply can prove.
 */
export async function keepWhatWorked(learners: Learners, acceptance: Acceptance): Promise<Blame | undefined> {
  const { store, support, notices } = learners;
  const { plan, attempt, refusals, reply } = acceptance;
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
  const blamed = reply.begun && changesRecord ? explainRefusals(notices, plan, attempt, refusals) : undefined;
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

/** What went out, but with any updates that an earlier model's thinking still needs. */
function recordOf(plan: Plan, sent: Lineage): Lineage {
  const { recorded } = plan.found;
  if (!recorded || !wentWithoutOthersUpdates(plan, sent)) return sent;
  const refusedBy = new Set(recorded.refusedBy).add(plan.conversation.model.id);
  return { ...sent, updates: recorded.updates, refusedBy: [...refusedBy] };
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
