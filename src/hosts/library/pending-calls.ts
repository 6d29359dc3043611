/** The model calls whose replies have not begun. */
export interface PendingCalls {
  run(call: () => Promise<Response>): Promise<Response>;
  /** Resolves when there are none. */
  settled(): Promise<void>;
}

const HOUR_MS = 3_600_000;

export function createPendingCalls(): PendingCalls {
  const calls = new Set<Promise<Response>>();
  return {
    run(call) {
      // The engine's timers keep no process alive, so a script would end during the wait for a classifier's retry.
      const keepAlive = setInterval(() => {}, HOUR_MS);
      const running = call().finally(() => {
        clearInterval(keepAlive);
        calls.delete(running);
      });
      calls.add(running);
      return running;
    },
    async settled() {
      while (calls.size > 0) await Promise.allSettled(calls);
    },
  };
}
