const FAILURES_TO_OPEN = 2;
const FIRST_REST_MS = 1000;
const LONGEST_REST_MS = 30_000;

/** Keeps steps from waiting for a service that is down, and paces the probes that find it again. */
export class Breaker {
  #failures = 0;
  #probeAt = 0;

  get open(): boolean {
    return this.#failures >= FAILURES_TO_OPEN;
  }

  /** Whether a probe is due. Only one caller is told so, until that probe's result is reported. */
  claimProbe(): boolean {
    if (performance.now() < this.#probeAt) return false;
    this.#probeAt = Number.POSITIVE_INFINITY;
    return true;
  }

  succeeded(): void {
    this.#failures = 0;
  }

  failed(): void {
    this.#failures++;
    const rest = FIRST_REST_MS * 2 ** (this.#failures - FAILURES_TO_OPEN);
    this.#probeAt = performance.now() + Math.min(rest, LONGEST_REST_MS);
  }
}
