import { errorLabel } from "../errors.ts";
import type { Store } from "../routing/lineage/store.ts";
import type { Notices } from "../routing/notices.ts";
import { failureOf } from "./failure.ts";

const REOPEN_AFTER_MS = 5000;
/** Two failed reads this far apart are taken for two outages, since the store may have recovered unseen. */
const SEPARATE_OUTAGES_MS = 10 * 60_000;

export type StoreOutcome<T> =
  | { readonly kind: "done"; readonly value: T }
  /** The store has records, and may well answer next time. */
  | { readonly kind: "failed"; readonly error: unknown }
  /** There is no store to wait for: it cannot be opened, is damaged, or has been closed. */
  | { readonly kind: "no_store" };

export type StoreOperation = <T>(work: (store: Store) => T) => Promise<StoreOutcome<Awaited<T>>>;

/** A store that is opened on demand, and again once it has been deleted. No method rejects, except `close`. */
export interface SupervisedStore {
  /** These two tell the user when they begin to fail, and when that ends. */
  readonly read: StoreOperation;
  readonly write: StoreOperation;
  readonly readQuietly: StoreOperation;
  /** How long every `read` has been failing. */
  unreadableForMs(): number;
  close(): Promise<void>;
}

export function supervise(open: () => Store, where: string, notices: Notices): SupervisedStore {
  let store: Store | undefined;
  let openAt = 0;
  let outage: { readonly since: number; readonly lastSeen: number } | undefined;

  async function run<T>(work: (store: Store) => T, mayReopen = true): Promise<StoreOutcome<Awaited<T>>> {
    if (!store && performance.now() < openAt) return { kind: "no_store" };
    let used: Store | undefined;
    try {
      store ??= open();
      used = store;
      return { kind: "done", value: await work(used) };
    } catch (error) {
      const failure = failureOf(error);
      if (failure === "removed" && mayReopen) {
        if (used && used === store) void release().catch(() => {});
        return run(work, false);
      }
      // A database that is only locked has records, and one made without them would hide them for good.
      if (failure !== "damaged" && (used || failure !== "other")) return { kind: "failed", error };
      if (!used) openAt = performance.now() + REOPEN_AFTER_MS;
      if (failure === "damaged") noteDamaged();
      else noteUnwritable(error);
      return { kind: "no_store" };
    }
  }

  async function release(): Promise<void> {
    const released = store;
    store = undefined;
    await released?.close();
  }

  function noteOutage(): void {
    const now = performance.now();
    const since = outage && now - outage.lastSeen < SEPARATE_OUTAGES_MS ? outage.since : now;
    outage = { since, lastSeen: now };
  }

  function noteDamaged(): void {
    notices.raise(
      "store write damaged",
      `${where} is damaged, so routing state is kept in memory. Delete that file, and a new one is made.`,
    );
  }

  function noteUnwritable(error: unknown): void {
    notices.raise(
      "store write",
      `Routing state cannot be saved in ${where} (${errorLabel(error)}). It is kept in memory, so a restart will cost the prompt cache.`,
    );
  }

  return {
    async read(work) {
      const outcome = await run(work);
      if (outcome.kind === "failed") noteOutage();
      else outage = undefined;
      if (outcome.kind === "done") notices.clear("store read", "Routing state can be read again.");
      if (outcome.kind === "no_store") notices.clear("store read", "Efforts are being chosen again.");
      if (outcome.kind === "failed") {
        notices.raise(
          "store read",
          `Routing state cannot be read from ${where} (${errorLabel(outcome.error)}). Efforts stay as they are until it can.`,
        );
      }
      return outcome;
    },
    async write(work) {
      const outcome = await run(work);
      if (outcome.kind === "done") notices.clear("store write", "Routing state is being saved again.");
      if (outcome.kind === "failed") noteUnwritable(outcome.error);
      return outcome;
    },
    readQuietly: (work) => run(work),
    unreadableForMs: () => (outage ? performance.now() - outage.since : 0),
    close() {
      openAt = Number.POSITIVE_INFINITY;
      return release();
    },
  };
}
