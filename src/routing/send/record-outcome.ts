import { isSideRequest } from "../call.ts";
import { verdictOf } from "../classifier/effort-question.ts";
import { extendHistory } from "../decide/prediction/verdict-history.ts";
import type { Decision, Plan } from "../decide/situation.ts";
import type { Effort } from "../effort.ts";
import { sharedHash } from "../lineage/history-keys.ts";
import type { Lineage, VerdictHistory } from "../lineage/lineage.ts";
import { correctionEntries, decisionEntries } from "../lineage/record-lineage.ts";
import type { LineageEntry, ResilientStore } from "../lineage/store.ts";
import { recordThreadReply } from "../lineage/threads.ts";
import { type PendingFacts, pendingFactsOf, storeFacts } from "../lineage/unseen-history.ts";
import type { Notices } from "../notices.ts";
import type { ReplyEnd } from "../read/reply.ts";
import { givesUpUpdates } from "./attempts.ts";
import type { Streak } from "./failure-streaks.ts";
import type { Account, RefusedEfforts, SentRequest } from "./refused-efforts.ts";

/** What the router remembers from one request to the next. */
export interface SendState {
  readonly store: ResilientStore;
  readonly refused: RefusedEfforts;
  readonly notices: Notices;
  streakOf(plan: Plan): Streak;
}

/** What a reply proves if it ends well. It holds nothing of the request, which can be freed meanwhile. */
interface PendingOutcome {
  readonly account: Account;
  readonly request: SentRequest;
  readonly sent: Lineage;
  /** The new update that the request went without. */
  readonly withdrawn: Effort | undefined;
  readonly notice: readonly [cause: string, message: string] | undefined;
  /** What to tell if the reply says that thinking was dropped, which is otherwise no news. */
  readonly ifThinkingDropped: PendingOutcome["notice"];
  /** The record that held the updates which were given up. It is put back if the reply fails as well. */
  readonly givenUpRecord: readonly LineageEntry[];
  readonly facts: PendingFacts | undefined;
  /** An opening's record, for whoever holds this reply. Its key still lacks the reply's mark. */
  readonly openingRecord: LineageEntry | undefined;
}

/** Once a reply has begun: makes the record say what was sent. Returns what to call when the reply ends. */
export async function recordOutcome(
  state: SendState,
  plan: Plan,
  sent: Lineage,
  streak: Streak,
  replyId: string | undefined,
): Promise<(end: ReplyEnd) => void> {
  const { store } = state;
  const { conversation, call, found, decision } = plan;
  const record = recordOf(plan, sent);
  // No later request continues a side request. A second try on another model leaves the first try's record.
  const isSecondTry = decision.kind === "unroutable" && found.sent === conversation.items.length;
  const isRecorded = !isSideRequest(conversation, call) && !isSecondTry;
  const corrects = isRecorded && sent !== plan.lineage;
  if (corrects) await store.replace(correctionEntries(conversation, found, record));
  // The thread holds just what went out, so this record is whole even after a failed read.
  if (conversation.history.kind === "thread" && replyId)
    await recordThreadReply(store, conversation, sent, replyId);
  const entries = isRecorded ? decisionEntries(conversation, found, record) : [];
  if (decision.source === "predicted")
    void recordLateVerdict(store, decision, found.recorded?.verdicts, entries);

  const hash =
    decision.action.kind === "replay" && !corrects ? undefined : sharedHash(conversation, found.keys);
  const { routed, unrouted } = call.sessionHistory ?? {};
  const added = plan.lineage.addedUpdate ? plan.lineage.updates.at(-1) : undefined;
  return whenEnded(state, streak, {
    account: { key: plan.accountKey, model: conversation.model.id },
    request: { id: `${found.keys.owner} ${conversation.items.at(-1)?.hash}`, startedAt: plan.startedAt },
    sent,
    withdrawn: added && !sent.updates.includes(added) ? added.effort : undefined,
    notice: isRecorded ? lossIn(plan, sent) : undefined,
    // A client that asks for the drop itself gets no refusal, so the reply is then the only sign of a lost record.
    ifThinkingDropped:
      found.status === "new" && !routed && !unrouted ? droppedThinking(found.keys.owner) : undefined,
    givenUpRecord:
      corrects && givesUpUpdates(plan, sent)
        ? correctionEntries(conversation, found, recordOf(plan, plan.lineage))
        : [],
    facts: pendingFactsOf(conversation),
    openingRecord: hash && entries[0] ? { ...entries[0], hash } : undefined,
  });
}

function whenEnded(
  { store, refused, notices }: SendState,
  streak: Streak,
  pending: PendingOutcome,
): (end: ReplyEnd) => void {
  const { account, request, sent, withdrawn, givenUpRecord, facts, openingRecord } = pending;
  return (end) => {
    if (facts) storeFacts(store, facts, end);
    if (end.error) {
      if (givenUpRecord.length > 0) void store.replace(givenUpRecord);
      return streak.failed(end.error, { couldResend: false });
    }
    streak.succeeded();
    if (openingRecord && end.mark)
      void store.replace([{ ...openingRecord, hash: `${end.mark}:${openingRecord.hash}` }]);
    if (sent.updates.length > 0)
      refused.accepted(account, sent.addedUpdate ? sent.updates.at(-1)?.effort : undefined);
    if (withdrawn) refused.workedWithout(account, withdrawn, request);
    const notice = pending.notice ?? (end.thinkingDropped ? pending.ifThinkingDropped : undefined);
    if (notice) notices.raise(...notice);
  };
}

/** What went out. But a request that cannot be routed leaves the efforts of those that can as they were. */
function recordOf({ conversation: { model }, found: { recorded }, decision }: Plan, sent: Lineage): Lineage {
  if (decision.kind !== "unroutable" || !recorded) return sent;
  const kept = { ...sent, base: recorded.base };
  if (sent.updates.length > 0 || recorded.updates.length === 0) return kept;
  const refusedBy = new Set(recorded.refusedBy);
  if (model.efforts.length === 0) refusedBy.add(model.id);
  return { ...kept, updates: recorded.updates, refusedBy: [...refusedBy] };
}

/** What to tell the user, if the request that worked has cost the conversation something. */
function lossIn(plan: Plan, sent: Lineage): PendingOutcome["notice"] {
  const { conversation, found, decision, lineage, efforts } = plan;
  if (decision.kind === "unroutable" || !givesUpUpdates(plan, sent))
    return sent.dropsThinking && !lineage.dropsThinking ? droppedThinking(found.keys.owner) : undefined;
  const thinking =
    conversation.updateRule === "signed_once_a_turn" ? ", and the model's earlier thinking" : "";
  return [
    `updates given up ${found.keys.owner}`,
    `This conversation failed three times in a row, and works without its effort updates, so they were given up. That costs the prompt cache once${thinking}. ${conversation.model.id} runs at your own effort (${efforts.own}) until the upstream accepts an update again.`,
  ];
}

function droppedThinking(conversation: string): [cause: string, message: string] {
  return [
    `dropped thinking ${conversation}`,
    "The model's earlier thinking no longer matches this conversation, because the client rewrote its history or the router's record of it is gone. The conversation goes on without that thinking, which costs the prompt cache once. Efforts are chosen as before.",
  ];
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
    entries.map((entry) => ({ ...entry, lineage: { ...newest.lineage, verdict, verdicts } })),
  );
}
