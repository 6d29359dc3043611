import { setFlagsFromString } from "node:v8";
import { RejectedRequestError } from "../../errors.ts";

// A request is held until the upstream accepts it, since a refused one is sent again. Two limits bound that.
// Past the soft one, large requests wait unread in their sockets, which spreads a burst out. Past the hard
// one, they are refused.

const SOFT_LIMIT_BYTES = 32 << 20;
const HARD_LIMIT_BYTES = 256 << 20;
/** A request up to this size never waits. */
const SMALL_BYTES = 256 << 10;
/** Held requests may be waiting minutes for a slow upstream, so the queue moves this often regardless. */
const QUEUE_STEP_MS = 50;
/** How long a declared size counts. After that only bytes that have come do, so a silent client costs nothing. */
const DECLARED_SIZE_MS = 2000;

/** One request's share of the memory. */
export interface Allowance {
  /** Counts more bytes, or throws a 503. */
  take(bytes: number): void;
  release(): void;
}

/** Resolves when a request of about `expectedBytes` may be read. */
export type AdmitRequest = (expectedBytes: number) => Promise<Allowance>;

interface HeldRequest {
  readonly expectedBytes: number;
  readonly admittedAt: number;
  bytes: number;
}

export function createRequestMemory(maxRequestBytes: number): AdmitRequest {
  // A compressed request is held twice: as it came, and decoded.
  const hardLimit = Math.max(HARD_LIMIT_BYTES, 2 * maxRequestBytes);
  const held = new Set<HeldRequest>();
  const queue: (() => void)[] = [];
  let heldBytes = 0;
  let inBurst = false;
  /** Runs from each admission until the next is due. */
  let timer: NodeJS.Timeout | undefined;

  /** V8 lets some 200 MB of garbage pile up in a burst. Collecting sooner is slower, so that is only for a burst. */
  function setBurst(now: boolean): void {
    if (now !== inBurst) setFlagsFromString(now ? "--optimize-for-size" : "--no-optimize-for-size");
    inBurst = now;
  }

  function hasRoom(): boolean {
    const recently = performance.now() - DECLARED_SIZE_MS;
    let total = 0;
    for (const { bytes, expectedBytes, admittedAt } of held)
      total += admittedAt > recently ? Math.max(bytes, expectedBytes) : bytes;
    return total < SOFT_LIMIT_BYTES;
  }

  function admitNext(): void {
    clearTimeout(timer);
    const next = queue.shift();
    timer = next && setTimeout(admitNext, QUEUE_STEP_MS);
    if (next) next();
    else setBurst(false);
  }

  function admitWhileRoom(): void {
    while (queue.length > 0 && hasRoom()) admitNext();
  }

  function allow(expectedBytes: number): Allowance {
    const request: HeldRequest = { expectedBytes, admittedAt: performance.now(), bytes: 0 };
    held.add(request);
    return {
      take(bytes) {
        if (heldBytes + bytes > hardLimit) throw overloaded(hardLimit);
        heldBytes += bytes;
        request.bytes += bytes;
      },
      release() {
        if (held.delete(request)) heldBytes -= request.bytes;
        admitWhileRoom();
      },
    };
  }

  return async (expectedBytes) => {
    if (expectedBytes <= SMALL_BYTES) return allow(expectedBytes);
    return new Promise((resolve) => {
      queue.push(() => resolve(allow(expectedBytes)));
      if (timer) admitWhileRoom();
      else admitNext();
      if (queue.length > 0) setBurst(true);
    });
  };
}

function overloaded(limit: number): RejectedRequestError {
  return new RejectedRequestError(
    "overloaded",
    `The proxy already holds ${limit >> 20} MiB of requests that the upstream has not begun to answer. Try again shortly.`,
    503,
  );
}
