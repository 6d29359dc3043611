import { LRUCache } from "lru-cache";
import { continuedLineage } from "./apply-decision.ts";
import { hasAnsweredUpdates } from "./history.ts";
import { type AcceptedReply, keepWhatWorked, type Learners } from "./keep-what-worked.ts";
import { findLineage } from "./lineage/find-lineage.ts";
import type { Lineage } from "./lineage/lineage.ts";
import { type Attempt, fingerprint, isOriginal, plainerAttempts } from "./plainer-attempts.ts";
import type { Refusal } from "./refusal.ts";
import type { Plan, StepFacts } from "./step.ts";
import { stepFacts } from "./step-facts.ts";

// This is where a refused update is handled, for every host. Gateways reword errors, so only an experiment
// can tell whether our edit caused one: send plainer requests in turn, and see which is accepted.
//
//   first ──▶ the host sends ──▶ accepted: keep what worked
//                 ▲        ├───▶ refused: the next plainer attempt, or give up
//                 └────────┘     failed (5xx): never resent, but counted

/** One request to send, and what has been tried before it. */
export interface Outgoing<Sent = unknown> {
  /** What to write into the request. Without it, the request goes out as the client sent it. */
  readonly edit: Lineage | undefined;
  readonly facts: StepFacts;
  /**
   * How likely it is that a refusal can be put right: `none` if there is no plainer attempt, `low` if the
   * upstream has accepted updates before. It tells a host how long to wait for a stream's first event.
   */
  readonly refusalRisk: "none" | "low" | "high";
  readonly plan: Plan<Sent>;
  readonly attempt: Attempt;
  readonly refused: readonly { readonly attempt: Attempt; readonly refusal: Refusal }[];
}

/** The client gets refusal number `index` of this request, counted from 0. Nothing has been changed. */
export interface GiveUp {
  readonly kind: "give_up";
  readonly index: number;
}

export type AfterRefusal<Sent> = { readonly kind: "resend"; readonly step: Outgoing<Sent> } | GiveUp;

/** A host sends what it is given, and reports how that ended. */
export interface Attempts {
  first<Sent>(plan: Plan<Sent>): Outgoing<Sent>;
  refused<Sent>(step: Outgoing<Sent>, refusal: Refusal): Promise<AfterRefusal<Sent>>;
  /** After a 5xx. The client gets that reply, unless an earlier one is named. */
  failed(step: Outgoing): GiveUp | undefined;
  accepted(step: Outgoing, reply: AcceptedReply): Promise<void>;
}

/** After this many 5xx replies to one request, the client's next retry goes without our new updates. */
const SUSPICIOUS_FAILURES = 2;
/** The same where updates have worked before, so that an outage is the likelier cause. */
const SUSPICIOUS_FAILURES_IF_PROVEN = 5;

export function createAttempts(learners: Learners): Attempts {
  const failures = new LRUCache<string, number>({ max: 10_000 });
  const requestKey = ({ upstreamKey, found, conversation }: Plan): string =>
    `${upstreamKey} ${found.keys.owner} ${conversation.items.at(-1)?.hash}`;

  return {
    first(plan) {
      const failed = failures.size > 0 ? (failures.get(requestKey(plan)) ?? 0) : 0;
      return stepOf(plan, afterFailures(plan, failed) ?? { kind: "planned", lineage: plan.lineage }, []);
    },

    async refused(step, refusal) {
      const refused = [...step.refused, { attempt: step.attempt, refusal }];
      if (refusal.cause === "client") return { kind: "give_up", index: refused.length - 1 };

      let { plan } = step;
      let next = nextAttempt(plan, refused);
      if (next && next.kind !== "without_new_updates" && plan.found.readFailed) {
        // What is refused may only be the lack of updates that the store has. Ask it before giving anything up.
        const found = await findLineage(learners.store, plan.conversation, plan.call, plan.found);
        plan = { ...plan, found, lineage: continuedLineage({ ...plan, found }, true) };
        next =
          untried(plan, refused, [{ kind: "planned", lineage: plan.lineage }]) ?? nextAttempt(plan, refused);
      }
      if (!next) return { kind: "give_up", index: clientsOwnRefusal(plan, refused) };
      return { kind: "resend", step: stepOf(plan, next, refused) };
    },

    failed({ plan, attempt, refused, refusalRisk }) {
      if (refusalRisk === "none") return undefined;
      // This attempt added something of ours, so its failure says nothing about the client's request.
      if (refused.length > 0 && attempt.lineage.dropsThinking && !plan.lineage.dropsThinking)
        return { kind: "give_up", index: clientsOwnRefusal(plan, refused) };
      const key = requestKey(plan);
      const count = (failures.get(key) ?? 0) + 1;
      // If it fails without our updates too, they were not the cause, and the count starts again.
      const cleared =
        attempt.kind === "original" || (attempt.kind !== "planned" && !repliesDependOnUpdates(plan));
      failures.set(key, cleared || count > SUSPICIOUS_FAILURES_IF_PROVEN ? 0 : count);
      return undefined;
    },

    accepted(step, reply) {
      if (failures.size > 0) failures.delete(requestKey(step.plan));
      const refusals = step.refused.map(({ refusal }) => refusal);
      return keepWhatWorked(learners, { plan: step.plan, attempt: step.attempt, refusals, reply });
    },
  };
}

function repliesDependOnUpdates({ conversation, lineage }: Plan): boolean {
  return hasAnsweredUpdates(conversation.items, lineage);
}

function stepOf<Sent>(plan: Plan<Sent>, attempt: Attempt, refused: Outgoing["refused"]): Outgoing<Sent> {
  const edit = isOriginal(plan, attempt) ? undefined : attempt.lineage;
  const hasPlainer = edit !== undefined || attempt.kind !== "planned" || plan.conversation.canDropThinking;
  // A request that is sent a second time may have been refused too late for the host to see it.
  const resent = plan.found.sent === plan.conversation.items.length;
  const proven = (plan.support.accepted || !edit) && attempt.kind === "planned" && !resent;
  const refusalRisk = hasPlainer ? (proven ? "low" : "high") : "none";
  return { edit, facts: stepFacts(plan, attempt), refusalRisk, plan, attempt, refused };
}

function untried(
  plan: Plan,
  refused: Outgoing["refused"],
  attempts: readonly Attempt[],
): Attempt | undefined {
  const tried = new Set(refused.map(({ attempt }) => fingerprint(plan, attempt)));
  return attempts.find((attempt) => !tried.has(fingerprint(plan, attempt)));
}

/** The wording of a refusal only skips attempts or moves them forward. */
function nextAttempt(plan: Plan, refused: Outgoing["refused"]): Attempt | undefined {
  // A request that began without some updates, after 5xx replies to them, does not go back to them.
  const most = refused[0]?.attempt.lineage.updates.length ?? 0;
  const startedPlainer = refused[0]?.attempt.kind !== "planned";
  const attempts = plainerAttempts(plan).filter(
    ({ lineage }) => !startedPlainer || lineage.updates.length <= most,
  );
  const cause = refused.at(-1)?.refusal.cause;
  // A passing fault is no reason to give up updates that replies depend on.
  if (cause === "server" && repliesDependOnUpdates(plan))
    return untried(
      plan,
      refused,
      attempts.filter(({ kind }) => kind === "without_new_updates"),
    );
  // No reply is signed against a new update, or against summaries, so those cannot be the cause of a signature error.
  const likelyFirst =
    cause === "signature"
      ? attempts.filter(({ kind }) => kind !== "without_new_updates" && kind !== "without_summaries")
      : [];
  return untried(plan, refused, [...likelyFirst, ...attempts]);
}

/** Some gateways answer any update with a 500. That is never resent, but the client's own retries can test it. */
function afterFailures(plan: Plan, failed: number): Attempt | undefined {
  const { accepted } = plan.support;
  if (failed < (accepted ? SUSPICIOUS_FAILURES_IF_PROVEN : SUSPICIOUS_FAILURES)) return undefined;
  const mayGiveUpAll =
    !repliesDependOnUpdates(plan) || (!accepted && failed >= SUSPICIOUS_FAILURES_IF_PROVEN);
  const attempts = plainerAttempts(plan);
  const withoutNew = attempts.find(({ kind }) => kind === "without_new_updates");
  const original = mayGiveUpAll ? attempts.find(({ kind }) => kind === "original") : undefined;
  return repliesDependOnUpdates(plan) ? (original ?? withoutNew) : (withoutNew ?? original);
}

/**
 * Which refusal is about the client's own request. That is the first, unless the request had two faults: then
 * the first may be about our update, and the error changes once the update is out. Attempts that lack an
 * answered update do not count, since they can fail for that alone.
 */
function clientsOwnRefusal(plan: Plan, refused: Outgoing["refused"]): number {
  const mayBeOriginal = !repliesDependOnUpdates(plan) && !plan.lineage.dropsThinking;
  const plainest = refused.findLastIndex(
    ({ attempt }) => attempt.kind === "without_new_updates" || (attempt.kind === "original" && mayBeOriginal),
  );
  // The same error may name another index or request id.
  const words = (index: number): string | undefined =>
    refused[index]?.refusal.text.replace(/\w+/g, (word) => (/\d/.test(word) ? "" : word));
  return plainest === -1 || words(plainest) === words(0) ? 0 : plainest;
}
