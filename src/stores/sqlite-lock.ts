import { failureOf } from "./failure.ts";

/** The wait blocks the event loop. Another router holds the lock for a few milliseconds at most. */
const LOCK_WAIT_MS = 250;
const RETRY_AFTER_MS = 2;

/** The databases whose lock has outlasted a wait. All connections share this, as they share the event loop. */
const stuck = new Set<string>();

/**
 * Runs `work`, again and again while the database is locked. Once one such wait has been in vain, there is no
 * other until a write succeeds. SQLite's own timeout will not do: it applies to each statement anew, and not at
 * all when two processes switch a new database to WAL at once.
 */
export function waitingForLock<T>(path: string, work: () => T): T {
  const deadline = performance.now() + LOCK_WAIT_MS;
  for (;;) {
    try {
      return work();
    } catch (error) {
      if (failureOf(error) !== "locked") throw error;
      if (performance.now() >= deadline) stuck.add(path);
      if (stuck.has(path)) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_AFTER_MS);
    }
  }
}

export function noteLockFree(path: string): void {
  stuck.delete(path);
}
