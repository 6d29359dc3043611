import { LRUCache } from "lru-cache";
import type { Span } from "./json.ts";

/** A request whose history has been read. */
export interface RecentRequest<T extends Span> {
  readonly bytes: Buffer;
  /** What its chain of hashes begins with. */
  readonly seed: string;
  /** Where its history array opens. */
  readonly start: number;
  readonly history: readonly T[];
}

/** The latest request of each active conversation, so that a step reads only what it adds. */
export interface RecentRequests<T extends Span> {
  /** An earlier request, and how many of its items open the array at `start` byte for byte. */
  match(
    bytes: Buffer,
    start: number,
  ): { readonly request: RecentRequest<T>; readonly count: number } | undefined;
  remember(request: RecentRequest<T>, continues: ReturnType<RecentRequests<T>["match"]>): void;
}

const MAX_BYTES = 64 << 20;
const MAX_REQUESTS = 256;
const BYTES_PER_ITEM = 200;
const PROBE_BYTES = 64;
/** Hosts touch up the last few items, such as a reminder or a cache mark, and seldom any before those. */
const CHANGEABLE_ITEMS = 6;

function equalBetween(a: Buffer, b: Buffer, start: number, end: number): boolean {
  return end <= a.length && a.compare(b, start, end, start, end) === 0;
}

/** Most candidates fail at the first byte, sooner than a native call would even begin. */
function endsAlike(a: Buffer, b: Buffer, end: number): boolean {
  for (let at = Math.max(0, end - PROBE_BYTES); at < end; at++) if (a[at] !== b[at]) return false;
  return true;
}

/** How far `bytes` seems to follow an earlier request, from a look at two places. A wrong guess costs only time. */
function likelyMatchLength(bytes: Buffer, { history, bytes: earlier }: RecentRequest<Span>): number {
  const [last, stable] = [history.at(-1)?.end ?? 0, history.at(-1 - CHANGEABLE_ITEMS)?.end ?? 0];
  if (endsAlike(bytes, earlier, last)) return last;
  return endsAlike(bytes, earlier, stable) ? stable : 0;
}

export function createRecentRequests<T extends Span>(): RecentRequests<T> {
  const requests = new LRUCache<RecentRequest<T>, true>({
    max: MAX_REQUESTS,
    maxSize: MAX_BYTES,
    sizeCalculation: (_, { bytes, history }) => bytes.length + BYTES_PER_ITEM * history.length,
  });

  return {
    match(bytes, start) {
      let request: RecentRequest<T> | undefined;
      let best = 0;
      for (const candidate of requests.keys()) {
        const length = candidate.start === start ? likelyMatchLength(bytes, candidate) : 0;
        if (length > best) [request, best] = [candidate, length];
        if (length === candidate.history.at(-1)?.end) break;
      }
      if (!request) return undefined;

      // A search for the first item that differs. It tries the whole history first, which is the usual case.
      const endOf = (count: number): number => request.history[count - 1]?.end ?? start;
      let [count, differing] = [0, request.history.length + 1];
      for (let next = differing - 1; next > count; next = (count + differing) >> 1) {
        if (equalBetween(bytes, request.bytes, endOf(count), endOf(next))) count = next;
        else differing = next;
      }
      return { request, count };
    },
    remember(request, continues) {
      if (continues && continues.count >= continues.request.history.length - CHANGEABLE_ITEMS)
        requests.delete(continues.request);
      requests.set(request, true);
    },
  };
}
