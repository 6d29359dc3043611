import { continuedLineage } from "./apply-decision.ts";
import { type Blame, blame } from "./blame.ts";
import { repliesDependOnUpdates } from "./history.ts";
import { type AcceptedReply, keepWhatWorked, type Learners } from "./keep-what-worked.ts";
import { findLineage } from "./lineage/find-lineage.ts";
import type { Lineage } from "./lineage/lineage.ts";
import { type PendingFacts, pendingFactsOf, storeFacts } from "./lineage/unseen-history.ts";
import { clientsOwnRefusal, nextAttempt, type RefusedAttempt, untried } from "./next-attempt.ts";
import { type Attempt, isOriginal } from "./plainer-attempts.ts";
import type { Refusal } from "./refusal.ts";
import {
  afterFailures,
  createFailureCounts,
  type Failures,
  failureKey,
  withFailure,
} from "./repeated-failures.ts";
import type { ReplyEnd } from "./reply-end.ts";
import type { Plan, StepFacts } from "./step.ts";
import { stepFacts } from "./step-facts.ts";

// This is where a refused update is handled, for every host. Gateways reword errors, so only an experiment
// can tell whether our edit caused one: send plainer requests in turn, and see which is accepted.
//
//   first ──▶ the host sends ──▶ accepted: keep what worked
//                 ▲        ├───▶ refused: the next plainer attempt, or give up
//                 └────────┘     failed (as with a 5xx): never resent, but counted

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
  readonly refused: readonly RefusedAttempt[];
  readonly earlierFailures: Failures;
}

/** What is needed when an accepted reply ends. It holds nothing of the request, which can be freed meanwhile. */
export interface Receipt {
  readonly facts: PendingFacts | undefined;
  /** Proved only if the reply ends without an error, since the earlier tries may have begun well too. */
  readonly blame: Blame | undefined;
  readonly onError: {
    readonly key: string;
    readonly failures: Failures;
    /** The upstream's key, if only this reply shows that it takes updates. */
    readonly unproven: string | undefined;
  };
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
  /** After an error that is no refusal, such as a 500. The client gets that reply, unless an earlier one is named. */
  failed(step: Outgoing): GiveUp | undefined;
  accepted(step: Outgoing, reply: AcceptedReply): Promise<Receipt>;
  ended(receipt: Receipt, end: ReplyEnd): void;
}

export function createAttempts(learners: Learners): Attempts {
  const failures = createFailureCounts();

  return {
    first(plan) {
      const earlierFailures = failures.of(plan);
      const attempt = afterFailures(plan, earlierFailures) ?? asPlanned(plan);
      return stepOf({ plan, attempt, refused: [], earlierFailures });
    },

    async refused(step, refusal) {
      const refused = [...step.refused, { attempt: step.attempt, refusal }];
      if (refusal.cause === "client") return { kind: "give_up", index: refused.length - 1 };

      let { plan } = step;
      let next = mayHaveRecovered(step) ? asPlanned(plan) : nextAttempt(plan, refused);
      if (next && next.kind !== "without_new_updates" && plan.found.readFailed) {
        // What is refused may only be the lack of updates that the store has. Ask it before giving anything up.
        const found = await findLineage(learners.store, plan.conversation, plan.call, plan.found);
        plan = { ...plan, found, lineage: continuedLineage({ ...plan, found }, true) };
        next = untried(plan, refused, [asPlanned(plan)]) ?? nextAttempt(plan, refused);
      }
      if (!next) return { kind: "give_up", index: clientsOwnRefusal(plan, refused) };
      return { kind: "resend", step: stepOf({ ...step, plan, attempt: next, refused }) };
    },

    failed(step) {
      const { plan, attempt, refused, refusalRisk } = step;
      if (refusalRisk === "none") return undefined;
      // This attempt added something of ours, so its failure says nothing about the client's request.
      if (refused.length > 0 && attempt.lineage.dropsThinking && !plan.lineage.dropsThinking)
        return { kind: "give_up", index: clientsOwnRefusal(plan, refused) };
      failures.set(failureKey(plan), failuresAfter(step));
      return undefined;
    },

    async accepted(step, reply) {
      const { plan, attempt, refused, earlierFailures } = step;
      failures.clear(plan);
      const refusals = refused.map(({ refusal }) => refusal);
      const isProven = plan.support.accepted || repliesDependOnUpdates(plan);
      const blamed = await keepWhatWorked(learners, { plan, attempt, refusals, reply });
      return {
        facts: pendingFactsOf(plan.conversation),
        blame: blamed && { ...blamed, effort: earlierFailures.effort ?? blamed.effort },
        onError: {
          key: failureKey(plan),
          failures: failuresAfter(step),
          unproven: isProven ? undefined : plan.upstreamKey,
        },
      };
    },

    ended(receipt, end) {
      if (receipt.facts) storeFacts(learners.store, receipt.facts, end);
      if (receipt.blame && !end.errorCause) blame(learners, receipt.blame);
      if (!end.errorCause || end.errorCause === "client") return;
      const { key, failures: soFar, unproven } = receipt.onError;
      failures.set(key, soFar);
      if (unproven) learners.support.forgetAccepted(unproven);
    },
  };
}

/**
 * After many failures a request has gone without its updates, and is refused. Any upstream that is up refuses
 * signed thinking without them, so an outage may just have ended. They get one more try before that is given up.
 */
function mayHaveRecovered({ plan, attempt, refused, earlierFailures }: Outgoing): boolean {
  const beganWithoutUpdates = attempt.kind === "original" && refused.length === 0;
  return beganWithoutUpdates && plan.conversation.canDropThinking === true && !earlierFailures.outageRuledOut;
}

function failuresAfter({ plan, attempt, refused, earlierFailures }: Outgoing): Failures {
  return withFailure(plan, earlierFailures, refused[0]?.attempt ?? attempt, attempt);
}

function asPlanned({ lineage }: Plan): Attempt {
  return { kind: "planned", lineage };
}

function stepOf<Sent>(tried: Omit<Outgoing<Sent>, "edit" | "facts" | "refusalRisk">): Outgoing<Sent> {
  const { plan, attempt } = tried;
  const edit = isOriginal(plan, attempt) ? undefined : attempt.lineage;
  const { canDropThinking, refusalRepair } = plan.conversation;
  const hasPlainer = edit !== undefined || attempt.kind !== "planned" || canDropThinking || refusalRepair;
  // A request that is sent a second time may have been refused too late for the host to see it.
  const resent = plan.found.sent === plan.conversation.items.length;
  const proven = (plan.support.accepted || !edit) && attempt.kind === "planned" && !resent;
  const refusalRisk = hasPlainer ? (proven ? "low" : "high") : "none";
  return { ...tried, edit, facts: stepFacts(plan, attempt), refusalRisk };
}
