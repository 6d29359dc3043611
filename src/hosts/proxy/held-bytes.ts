import { RejectedRequestError } from "../../errors.ts";

/** Room for 256 requests of 4 MiB, or for the largest `MAX_REQUEST_BYTES` both compressed and decoded. */
const LIMIT_BYTES = 1 << 30;

/** One request's share of the bytes that the proxy holds. */
export interface Allowance {
  /** Counts more bytes, or throws a 503. */
  take(bytes: number): void;
  release(): void;
}

/** One count for all requests. Returns a function that gives each its allowance. */
export function countHeldBytes(): () => Allowance {
  let total = 0;
  return () => {
    let own = 0;
    return {
      take(bytes) {
        if (total + bytes > LIMIT_BYTES) {
          throw new RejectedRequestError(
            "overloaded",
            `The proxy already holds ${LIMIT_BYTES >> 20} MiB of open requests. Try again shortly.`,
            503,
          );
        }
        total += bytes;
        own += bytes;
      },
      release() {
        total -= own;
      },
    };
  };
}
