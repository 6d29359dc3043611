import { clientLineage } from "../decide/apply-decision.ts";
import type { Plan, StepFacts } from "../decide/situation.ts";
import type { Lineage } from "../lineage/lineage.ts";
import { isRefusal, type ReplyEnd, type ReplyStart, type UpstreamError } from "../read/reply.ts";
import { changesAnything, givesUpUpdates, isSameRequest, withoutWhatIsNew, withRepair } from "./attempts.ts";
import { stepFacts } from "./log-facts.ts";
import { recordOutcome, type SendState } from "./record-outcome.ts";

// Gateways reword errors, so the wording cannot prove that we caused one. But providers bill some errors, and
// fail in passing, so we cannot resend after every error. A request is sent once, with three exceptions:
//
// 1. It carries something of ours that this conversation has not had accepted. It goes again without that.
// 2. Claude refuses a signature. It goes again with the repair.
// 3. It is the conversation's third failure in a row. The client's own bytes follow at once, so that an outage
//    fails both. Only this gives up updates that replies depend on.

const MAX_SENDS = 3;

/** One request for a host to send. */
export interface Outgoing {
  /** What to write into the request. Without it, the request goes out as the client sent it. */
  readonly edit: Lineage | undefined;
  readonly facts: StepFacts;
  /** An error would be followed by another send, so a stream's first event is worth waiting for. */
  readonly mayBeResent: boolean;
}

/** A host's way to send. `Answer` is whatever the host needs to pass a reply on to its client. */
export interface Sender<Answer extends ReplyStart> {
  /** Resolves when the reply has begun or failed. */
  send(outgoing: Outgoing): Promise<Answer>;
  /** The host can send nothing more until its client tries again. */
  readonly sendsOnce?: boolean;
}

export interface Delivery<Answer> {
  /** The one for the client. */
  readonly answer: Answer;
  readonly facts: StepFacts;
  /** To be called when that reply has ended. It holds nothing of the request, which can be freed meanwhile. */
  readonly ended?: ((end: ReplyEnd) => void) | undefined;
}

interface FailedSend<Answer> {
  readonly lineage: Lineage;
  readonly answer: Answer;
  readonly error: UpstreamError;
}

/** Sends a request until there is a reply for the client. Rejects if `sender` does, or once the client has left. */
export async function send<Answer extends ReplyStart>(
  state: SendState,
  plan: Plan,
  sender: Sender<Answer>,
): Promise<Delivery<Answer>> {
  const streak = state.streakOf(plan);
  const failed: FailedSend<Answer>[] = [];

  /** The request to send once `last` has failed, if there is one. */
  function following(last: Lineage, error: UpstreamError): Lineage | undefined {
    const { cause } = error;
    if (sender.sendsOnce || cause === "unrelated" || failed.length + 1 === MAX_SENDS) return undefined;
    const plainer =
      streak.failures >= 2 ? clientLineage(plan) : withoutWhatIsNew(plan, last, isRefusal(error));
    const candidates = cause === "mismatch" ? [withRepair(plan, last), plainer] : [plainer];
    const sent = [last, ...failed.map(({ lineage }) => lineage)];
    return candidates.find((next) => !sent.some((each) => isSameRequest(plan, each, next)));
  }

  // Where the third failure could not be resent at once, the client's next try goes out unchanged.
  let lineage = streak.failures === 3 ? clientLineage(plan) : plan.lineage;
  for (;;) {
    plan.call.signal.throwIfAborted();
    const sends = failed.length + 1;
    const facts = stepFacts(plan, lineage, sends);
    const edit = changesAnything(plan, lineage) ? lineage : undefined;
    const mayBeResent = sends > 1 || following(lineage, { status: 400, cause: "unknown" }) !== undefined;
    const answer = await sender.send({ edit, facts, mayBeResent });
    const { error, replyId } = answer;
    if (!error) return { answer, facts, ended: await recordOutcome(state, plan, lineage, streak, replyId) };

    const next = following(lineage, error);
    const last = { lineage, answer, error };
    if (!next) {
      const shown = errorToShow(plan, [...failed, last]) ?? last;
      streak.failed(shown.error, { couldResend: !sender.sendsOnce });
      return { answer: shown.answer, facts: stepFacts(plan, shown.lineage, sends) };
    }
    failed.push(last);
    lineage = next;
  }
}

/**
 * The first error, unless a plainer request got another kind. The first may then have been about our update, and
 * would hide one that the client can act on, such as a context overflow.
 */
function errorToShow<Answer>(plan: Plan, failed: FailedSend<Answer>[]): FailedSend<Answer> | undefined {
  const isCausedByOurResend = ({ lineage, error }: FailedSend<Answer>): boolean =>
    error.cause === "mismatch"
      ? givesUpUpdates(plan, lineage)
      : error.cause === "unknown" &&
        isRefusal(error) &&
        lineage.dropsThinking === true &&
        !plan.lineage.dropsThinking;
  const plainest = failed.findLast((each) => !isCausedByOurResend(each))?.error;
  return failed.find(({ error }) => error.status === plainest?.status && error.cause === plainest.cause);
}
