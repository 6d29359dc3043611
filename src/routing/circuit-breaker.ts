const FAILURES_TO_OPEN = 2;
const FIRST_REST_MS = 1000;
const LONGEST_REST_MS = 30_000;

/** Keeps steps from waiting for a service that is down, and paces the probes that find it again. */
export class CircuitBreaker {
  #failures = 0;
  /** Only probes lengthen the rest. A hundred calls that fail together are one sign of trouble. */
  #probes = 0;
  #probeAt = 0;

  get open(): boolean {
    return this.#failures >= FAILURES_TO_OPEN;
  }

  /** Whether a probe is due. Only one caller is told so, until a result is reported. */
  claimProbe(): boolean {
    if (performance.now() < this.#probeAt) return false;
    this.#probeAt = Number.POSITIVE_INFINITY;
    this.#probes++;
    return true;
  }

  succeeded(): void {
    this.#failures = 0;
    this.#probes = 0;
  }

  failed(): void {
    this.#failures++;
    this.#probeAt = performance.now() + Math.min(FIRST_REST_MS * 2 ** this.#probes, LONGEST_REST_MS);
  }
}
