import { LRUCache } from "lru-cache";
import type { DecisionRecord } from "../log/record.ts";
import type { Fields } from "../values.ts";
import { PROVIDER_ID } from "./names.ts";
import { emptyTally, shown, type Tally, tallyIn, withStep } from "./tally.ts";

/** A host's sessions. Their metadata reaches its terminal UI, survives restarts and is deleted with them. */
export interface Sessions {
  metadata(session: string): Promise<Fields>;
  setMetadata(session: string, metadata: Fields): Promise<unknown>;
}

/** Keeps each conversation's tally current. No request waits for it, and its failures are only cosmetic. */
export interface Board {
  sending(record: DecisionRecord): void;
  ended(record: DecisionRecord): void;
  /** The conversation has taken a step that was not routed. */
  unrouted(session: string): void;
  tier(session: string, tier: string | null): void;
  /** Resolves when the changes so far are saved. */
  settled(): Promise<unknown>;
}

export function createBoard(sessions: Sessions, context: () => Pick<Tally, "log" | "warnings">): Board {
  const saving = new Map<string, Promise<void>>();
  const knownUnrouted = new LRUCache<string, true>({ max: 1000 });

  function change(session: string, edit: (tally: Tally) => Tally | undefined): void {
    const save = async (): Promise<void> => {
      // Read afresh each time, because the host replaces the whole metadata and other plugins use it too.
      const metadata = await sessions.metadata(session);
      const tally = edit(tallyIn(metadata, session) ?? emptyTally(session));
      if (tally)
        await sessions.setMetadata(session, { ...metadata, [PROVIDER_ID]: { ...tally, ...context() } });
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
    change(session, (tally) => (tally.current ? { ...tally, current: null } : undefined));
  }

  return {
    sending(record) {
      if (!record.session || record.kind === "side") return;
      knownUnrouted.delete(record.session);
      change(record.session, (tally) => ({ ...tally, current: shown(record) }));
    },
    ended(record) {
      if (record.session && record.kind === "step" && record.source)
        change(record.session, (tally) => withStep(tally, record));
    },
    unrouted,
    tier: (session, tier) => change(session, (tally) => ({ ...tally, tier })),
    settled: () => Promise.all(saving.values()),
  };
}
