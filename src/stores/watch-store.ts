import { errorLabel } from "../errors.ts";
import type { Store } from "../routing/lineage/store.ts";
import type { Notices } from "../routing/notices.ts";
import { failureOf } from "./failure.ts";

/** A restart or a failover is over within this. */
const SHORT_OUTAGE_MS = 10_000;
/** A failure this much later counts as a new outage, since the store may have recovered unseen. */
const NEXT_OUTAGE_MS = 10 * 60_000;

const MEANWHILE =
  "the state is kept in memory: routing goes on, but Claude's effort stays as it is, and a restart costs the prompt cache.";

type StoreOutcome<T> = { readonly ok: true; readonly value: T } | { readonly ok: false };

type Operation = <T>(work: (store: Store) => T) => Promise<StoreOutcome<Awaited<T>>>;

/** A store whose failures are results. `read` and `write` tell the user when they begin, and when they end. */
export interface WatchedStore {
  readonly read: Operation;
  readonly readQuietly: Operation;
  readonly write: Operation;
  /** When, by `performance.now()`, a store that cannot be read stops being worth a wait. */
  expectedBackBy(): number;
  readonly close: Store["close"];
}

export function watchStore(store: Store, where: string, notices: Notices): WatchedStore {
  let closed = false;
  let unreadableSince: number | undefined;

  function operation(worked?: () => void, failed?: (error: unknown) => void): Operation {
    return async (work) => {
      if (closed) return { ok: false };
      try {
        const value = await work(store);
        worked?.();
        return { ok: true, value };
      } catch (error) {
        failed?.(error);
        return { ok: false };
      }
    };
  }

  function readWorked(): void {
    unreadableSince = undefined;
    notices.clear("store read", "Routing state can be read again, so efforts are chosen again.");
  }

  function readFailed(error: unknown): void {
    const now = performance.now();
    if (unreadableSince === undefined || now - unreadableSince > NEXT_OUTAGE_MS) unreadableSince = now;
    notices.raise(
      "store read",
      `Routing state cannot be read from ${where} (${errorLabel(error)}). Until it can, each conversation stays at its present effort.`,
    );
  }

  function writeWorked(): void {
    notices.clear("store write", "Routing state is being saved again, so routing is back to normal.");
  }

  function writeFailed(error: unknown): void {
    if (failureOf(error) === "damaged") {
      notices.raise(
        "store write damaged",
        `${where} is damaged. Delete that file, and a new one is made. Until then, ${MEANWHILE}`,
      );
    } else {
      notices.raise(
        "store write",
        `Routing state cannot be saved in ${where} (${errorLabel(error)}). Until it can, ${MEANWHILE}`,
      );
    }
  }

  return {
    read: operation(readWorked, readFailed),
    readQuietly: operation(),
    write: operation(writeWorked, writeFailed),
    expectedBackBy: () => (unreadableSince ?? performance.now()) + SHORT_OUTAGE_MS,
    close() {
      closed = true;
      return store.close();
    },
  };
}
