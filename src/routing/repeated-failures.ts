import { LRUCache } from "lru-cache";
import type { Conversation } from "./conversation.ts";
import { digest } from "./digest.ts";
import type { Effort } from "./effort.ts";
import { isUnderWay, repliesDependOnUpdates, stepStart } from "./history.ts";
import { type Attempt, isOriginal, plainerAttempts } from "./plainer-attempts.ts";
import type { Plan } from "./step.ts";
import { isSideRequest } from "./what-is-asked.ts";

// Some gateways answer an update with a 500, a 403, or an error in a reply that has begun. Such a request is
// never resent. Its failures are counted, so that the client's own retries can test whether we are the cause.

/** Every so many tries, one goes without the new update. Where updates have worked, an outage is likelier. */
const PERIOD = { unproven: 3, proven: 6 };
/** What earlier replies depend on is left out only on this try, since an outage that ends just then costs it. */
const LAST_RESORT = 12;
/** How many items a retry may have added. */
const MAX_ADDED_ITEMS = 16;

/** How the client's earlier tries of one request have gone. */
export interface Failures {
  readonly count: number;
  /** The newest update of the last of them. A further prompt may get another effort. */
  readonly effort?: Effort | undefined;
  /** Within one try the upstream answered without the updates and failed with them, so there is no outage. */
  readonly outageRuledOut?: boolean;
}

const NONE: Failures = { count: 0 };

export interface FailureCounts {
  /** Takes over from a request that this one extends, so that a user's "go on" after an error is a retry. */
  of(plan: Plan): Failures;
  set(key: string, failures: Failures): void;
  clear(plan: Plan): void;
}

export function createFailureCounts(): FailureCounts {
  const counts = new LRUCache<string, Failures>({ max: 10_000 });

  /** The keys of this request and of those that it extends without a reply, the longest first. */
  function keysOf(plan: Plan): string[] {
    if (counts.size === 0) return [];
    const { items } = plan.conversation;
    const first = Math.max(Math.min(stepStart(items), items.length - 1), items.length - MAX_ADDED_ITEMS);
    return Array.from({ length: items.length - first }, (_, back) =>
      failureKey(plan, items.length - 1 - back),
    );
  }

  return {
    of: (plan) => keysOf(plan).flatMap((key) => counts.get(key) ?? [])[0] ?? NONE,
    set: (key, failures) => void counts.set(key, failures),
    clear(plan) {
      for (const key of keysOf(plan)) counts.delete(key);
    },
  };
}

/**
 * Names the request that ends with item number `last`. A side request, such as `count_tokens`, has its step's
 * history, and may fail or work for reasons of its own.
 */
export function failureKey(
  { upstreamKey, found, conversation, call }: Plan,
  last: number = conversation.items.length - 1,
): string {
  return `${upstreamKey} ${found.keys.owner} ${isSideRequest(conversation, call)} ${nameOf(conversation, last)}`;
}

/** A prompt goes by its first line, because some clients merge the next prompt into the same message. */
function nameOf({ items, events }: Conversation, index: number): string | undefined {
  const item = items[index];
  if (item?.speaks !== "prompt") return item?.hash;
  const prompt = events(index).find(({ type }) => type === "prompt");
  return digest(items[index - 1]?.hash ?? "", prompt?.text.split("\n", 1)[0] ?? "");
}

/** What to send in place of the planned request, if that has failed too often. */
export function afterFailures(plan: Plan, { count }: Failures): Attempt | undefined {
  if (count === 0) return undefined;
  const { accepted } = plan.support;
  const thisTry = count + 1;
  const period = accepted || repliesDependOnUpdates(plan) ? PERIOD.proven : PERIOD.unproven;
  if (thisTry % period !== 0) return undefined;

  const attempts = plainerAttempts(plan);
  const withoutNew = attempts.find(({ kind }) => kind === "without_new_updates");
  const original = attempts.find(({ kind }) => kind === "original");
  if (isUnderWay(plan.conversation.items))
    return !accepted && thisTry === LAST_RESORT ? original : withoutNew;
  // The cause may also be a request-level effort that we added.
  return thisTry >= PERIOD.proven ? original : (withoutNew ?? original);
}

/** What the failures are once `attempt` has failed too. `first` is the attempt that this try began with. */
export function withFailure(plan: Plan, earlier: Failures, first: Attempt, attempt: Attempt): Failures {
  if (first.kind === "original" && attempt.kind === "planned") return { ...earlier, outageRuledOut: true };
  // If the client's own request fails too, we were not the cause, and the count starts again.
  if (isOriginal(plan, attempt)) return NONE;
  return { count: (earlier.count + 1) % LAST_RESORT, effort: attempt.lineage.updates.at(-1)?.effort };
}
