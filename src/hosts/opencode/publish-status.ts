import { LRUCache } from "lru-cache";
import type { DecisionRecord } from "../../log/record.ts";
import type { Fields } from "../../values.ts";
import { PROVIDER_ID } from "./names.ts";
import { emptyStatus, type SessionStatus, statusIn, summarise, withStep } from "./session-status.ts";

/** A host's sessions. Their metadata reaches its terminal UI, survives restarts and is deleted with them. */
export interface Sessions {
  metadata(session: string): Promise<Fields>;
  setMetadata(session: string, metadata: Fields): Promise<unknown>;
}

/** Keeps each conversation's status current. No request waits for it, and its failures are only cosmetic. */
export interface StatusPublisher {
  sending(record: DecisionRecord): void;
  ended(record: DecisionRecord): void;
  /** The conversation has taken a step that was not routed. */
  unrouted(session: string): void;
  tier(session: string, tier: string | null): void;
  /** Resolves when the changes so far are saved. */
  flush(): Promise<unknown>;
}

export function createStatusPublisher(
  sessions: Sessions,
  context: () => Pick<SessionStatus, "log" | "warnings">,
): StatusPublisher {
  const saving = new Map<string, Promise<void>>();
  const knownUnrouted = new LRUCache<string, true>({ max: 1000 });

  function change(session: string, edit: (status: SessionStatus) => SessionStatus | undefined): void {
    const save = async (): Promise<void> => {
      // Read afresh each time, because the host replaces the whole metadata and other plugins use it too.
      const metadata = await sessions.metadata(session);
      const status = edit(statusIn(metadata, session) ?? emptyStatus(session));
      if (status)
        await sessions.setMetadata(session, { ...metadata, [PROVIDER_ID]: { ...status, ...context() } });
    };
    const saved = (saving.get(session) ?? Promise.resolve())
      .then(save)
      .catch(() => {})
      .finally(() => saving.get(session) === saved && saving.delete(session));
    saving.set(session, saved);
  }

  function unrouted(session: string): void {
    if (knownUnrouted.has(session)) return;
    knownUnrouted.set(session, true);
    change(session, (status) => (status.current ? { ...status, current: null } : undefined));
  }

  return {
    sending(record) {
      if (!record.session || record.kind === "side") return;
      knownUnrouted.delete(record.session);
      change(record.session, (status) => ({ ...status, current: summarise(record) }));
    },
    ended(record) {
      if (record.session && record.kind === "step" && record.source)
        change(record.session, (status) => withStep(status, record));
    },
    unrouted,
    tier: (session, tier) => change(session, (status) => ({ ...status, tier })),
    flush: () => Promise.all(saving.values()),
  };
}
