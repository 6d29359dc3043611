import { repliesDependOnUpdates } from "./history.ts";
import type { RefusedAttempt } from "./next-attempt.ts";
import { type Attempt, plainerAttempts } from "./plainer-attempts.ts";
import type { Plan } from "./step.ts";

// Some gateways answer an update with a 500, a 403, or an error in a reply that has begun. Such a request is
// never resent. Its failures are counted, so that the client's own retries can test whether we are the cause.

/** After this many failures of one request, the client's next retry goes without our new updates. */
const SUSPICIOUS_FAILURES = 2;
/** The same where updates have worked before, so that an outage is the likelier cause. */
const SUSPICIOUS_FAILURES_IF_PROVEN = 5;

/** A request, and what has been tried for it this time. */
interface Try {
  readonly plan: Plan;
  readonly attempt: Attempt;
  readonly refused: readonly RefusedAttempt[];
  readonly earlierFailures: number;
}

/** A request is named by the reply that it follows, so a user's "go on" after an error counts as a retry. */
export function requestKey({ upstreamKey, found, conversation: { items } }: Plan): string {
  const follows = items.findLast(({ kind }) => kind === "model") ?? items.find(({ kind }) => kind === "user");
  return `${upstreamKey} ${found.keys.owner} ${(follows ?? items.at(-1))?.hash}`;
}

/** What to send in place of the planned request, if that has failed too often. */
export function afterFailures(plan: Plan, failures: number): Attempt | undefined {
  const { accepted } = plan.support;
  if (failures < (accepted ? SUSPICIOUS_FAILURES_IF_PROVEN : SUSPICIOUS_FAILURES)) return undefined;
  const attempts = plainerAttempts(plan);
  const withoutNew = attempts.find(({ kind }) => kind === "without_new_updates");
  const original = attempts.find(({ kind }) => kind === "original");
  if (!repliesDependOnUpdates(plan)) return withoutNew ?? original;
  return !accepted && failures >= SUSPICIOUS_FAILURES_IF_PROVEN ? original : withoutNew;
}

/**
 * Whether the refusal of this try may only show that an outage is over. Without its updates, signed thinking is
 * refused by any upstream that is up, so the updates get one more try before that thinking is given up.
 */
export function mayHaveRecovered({ plan, attempt, refused, earlierFailures }: Try): boolean {
  const beganWithoutUpdates = attempt.kind === "original" && refused.length === 0;
  return (
    beganWithoutUpdates &&
    earlierFailures === SUSPICIOUS_FAILURES_IF_PROVEN &&
    plan.conversation.canDropThinking === true
  );
}

/** The count of failures once this try has failed too. */
export function countAfterFailure({ plan, attempt, refused, earlierFailures }: Try): number {
  const count = earlierFailures + 1;
  // The upstream answered without the updates and failed with them, so there is no outage.
  if (attempt.kind === "planned" && refused[0]?.attempt.kind === "original") return count;
  // If it fails without our updates too, they were not the cause, and the count starts again.
  const hadNoUpdates =
    attempt.kind === "original" || (attempt.kind !== "planned" && !repliesDependOnUpdates(plan));
  return hadNoUpdates || count > SUSPICIOUS_FAILURES_IF_PROVEN ? 0 : count;
}
