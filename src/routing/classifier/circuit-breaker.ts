import { LRUCache } from "lru-cache";

const FAILURES_TO_OPEN = 2;
const FIRST_REST_MS = 1000;
const LONGEST_REST_MS = 30_000;
const MAX_FAILING_CONVERSATIONS = 1000;

/** What a step may do: call and wait, call in the background to see whether the service is back, or neither. */
export type Permission = "call" | "probe" | "skip";

/** The failures in a row of one conversation, or of the service as a whole. */
class Circuit {
  failures = 0;
  /** Only probes lengthen the rest. A hundred calls that fail together are one sign of trouble. */
  #probes = 0;
  #probeAt = 0;

  get open(): boolean {
    return this.failures >= FAILURES_TO_OPEN;
  }

  /** Only one caller is told to probe in each rest. */
  permission(): Permission {
    if (!this.open) return "call";
    if (performance.now() < this.#probeAt) return "skip";
    this.#probes++;
    this.#rest();
    return "probe";
  }

  failed(): void {
    this.failures++;
    this.#rest();
  }

  #rest(): void {
    this.#probeAt = performance.now() + Math.min(FIRST_REST_MS * 2 ** this.#probes, LONGEST_REST_MS);
  }
}

/**
 * Keeps steps from waiting for a service that is down, and paces the probes that find it again.
 *
 * A conversation that fails again and again may hold something that the service cannot take. So it opens a
 * circuit of its own, and only its first failure counts against the service. With A and B as conversations,
 * failures A, A stop the calls of A, and failures A, B stop everyone's.
 */
export class CircuitBreaker {
  #service = new Circuit();
  readonly #conversations = new LRUCache<string, Circuit>({ max: MAX_FAILING_CONVERSATIONS });

  /** No failure counts against the service. */
  get healthy(): boolean {
    return this.#service.failures === 0;
  }

  permission(conversation: string | undefined): Permission {
    const own = conversation === undefined ? undefined : this.#conversations.get(conversation);
    // A failing conversation would fail the service's probe too, and keep the others waiting.
    return (own?.open ? own : this.#service).permission();
  }

  succeeded(conversation: string | undefined): void {
    // Failures during an outage say nothing about a conversation.
    if (this.#service.open) this.#conversations.clear();
    else if (conversation !== undefined) this.#conversations.delete(conversation);
    this.#service = new Circuit();
  }

  failed(conversation: string | undefined): void {
    const known = conversation === undefined ? undefined : this.#conversations.get(conversation);
    const own = known ?? new Circuit();
    own.failed();
    if (conversation !== undefined) this.#conversations.set(conversation, own);
    if (!known) this.#service.failed();
  }
}
