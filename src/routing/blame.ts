import type { Lineage } from "./lineage/lineage.ts";
import type { Notices } from "./notices.ts";
import type { Attempt } from "./plainer-attempts.ts";
import type { Refusal } from "./refusal.ts";
import type { Plan } from "./step.ts";
import type { ProvenRefusal, UpstreamSupport } from "./upstream-support.ts";

/** A new update that an upstream does not take. */
export interface Blame extends ProvenRefusal {
  readonly upstreamKey: string;
  readonly model: string;
}

/** What the accepted attempt left out was the cause. Tells of any loss, and returns the new update, if that was it. */
export function explainRefusals(
  notices: Notices,
  plan: Plan,
  attempt: Attempt,
  refusals: readonly Refusal[],
): Blame | undefined {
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
export function blame(
  { support, notices }: { readonly support: UpstreamSupport; readonly notices: Notices },
  { upstreamKey, model, ...refusal }: Blame,
): void {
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

/** Whether a model that takes no updates has got the conversation without those of an earlier model. */
export function wentWithoutOthersUpdates(
  { conversation: { model, history }, found }: Plan,
  sent: Lineage,
): boolean {
  const hasUpdates = Boolean(found.recorded?.updates.length);
  return model.efforts.length === 0 && history.kind === "request" && hasUpdates && sent.updates.length === 0;
}
