import { LRUCache } from "lru-cache";
import { isSideRequest } from "../call.ts";
import type { Plan } from "../decide/situation.ts";
import { stepStart } from "../read/history.ts";
import { isRefusal, type UpstreamError } from "../read/reply.ts";

/** A conversation's failures in a row, before this request. It holds nothing of the request. */
export interface Streak {
  /** It reaches 3 only if the client's own bytes could not follow the third failure at once. */
  readonly failures: number;
  failed(error: UpstreamError, how: { readonly couldResend: boolean }): void;
  succeeded(): void;
}

export function createStreaks(): (plan: Plan) => Streak {
  const counts = new LRUCache<string, number>({ max: 10_000 });

  function streakUnder(key: string): Streak {
    const failures = counts.get(key) ?? 0;
    return {
      failures,
      failed(error, { couldResend }) {
        // Without a resend at once, an outage that ends between two tries would look like our fault.
        if (error.cause === "unrelated" || !(couldResend || isRefusal(error))) return;
        // Once the client's own bytes have failed too, we were not the cause, and the count starts again.
        const isThirdTry = failures === 2;
        const sentOwnBytes = failures === 3 || (isThirdTry && couldResend);
        counts.set(key, sentOwnBytes ? 0 : failures + 1);
      },
      succeeded: () => void counts.delete(key),
    };
  }

  return ({ accountKey, found, conversation, call }) => {
    // Conversations without an id can share an owner, but not their last reply.
    const lastReply = conversation.items[stepStart(conversation.items) - 1]?.hash;
    // A side request, such as `count_tokens`, may fail for reasons of its own.
    return streakUnder(`${accountKey} ${found.keys.owner} ${lastReply} ${isSideRequest(conversation, call)}`);
  };
}
