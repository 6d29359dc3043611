import { LRUCache } from "lru-cache";
import type { StepCause } from "../../../log/explain.ts";
import type { DecisionRecord } from "../../../log/record.ts";
import { type Fields, fields } from "../../../values.ts";
import { PROVIDER_ID } from "../names.ts";
import { emptyStatus, type SessionStatus, statusIn, summarise, withStep } from "./status.ts";

/** A host's sessions. Their metadata reaches its terminal UI, survives restarts and is deleted with them. */
export interface Sessions {
  getSession(session: string): Promise<unknown>;
  setMetadata(session: string, metadata: Fields): Promise<unknown>;
}

/**
 * Keeps each conversation's status current, as the plugin's only writer of metadata, one change at a time. No
 * request waits for it, and its failures are only cosmetic.
 */
export interface StatusPublisher {
  sending(record: DecisionRecord, cause: StepCause | undefined): void;
  ended(record: DecisionRecord): void;
  /** The conversation has taken a step that was not routed. */
  unrouted(session: string): void;
  show(session: string, part: Partial<Pick<SessionStatus, "auto" | "steering">>): void;
  /** Resolves when the changes so far are saved. */
  flush(): Promise<unknown>;
}

/** Metadata is JSON, which has no place for a field that is `undefined`. */
const asJson = (value: object): unknown => JSON.parse(JSON.stringify(value));

export function createStatusPublisher(
  sessions: Sessions,
  context: () => Pick<SessionStatus, "log" | "warnings">,
): StatusPublisher {
  const saving = new Map<string, Promise<void>>();
  const knownUnrouted = new LRUCache<string, true>({ max: 1000 });
  /** By session and time of arrival, since a step's line can be finished after the next step has gone out. */
  const causes = new LRUCache<string, StepCause>({ max: 1000 });

  function change(session: string, edit: (status: SessionStatus) => SessionStatus | undefined): void {
    const save = async (): Promise<void> => {
      // Read afresh each time, because the host replaces the whole metadata and other plugins use it too.
      const metadata = fields(fields(await sessions.getSession(session)).metadata);
      const status = edit(statusIn(metadata, session) ?? emptyStatus(session));
      if (status)
        await sessions.setMetadata(session, {
          ...metadata,
          [PROVIDER_ID]: asJson({ ...status, ...context() }),
        });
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
    sending(record, cause) {
      if (!record.session || record.kind === "side") return;
      knownUnrouted.delete(record.session);
      causes.set(`${record.session} ${record.ts}`, cause);
      change(record.session, (status) => ({ ...status, current: summarise(record, cause) }));
    },
    ended(record) {
      if (!record.session || record.kind !== "step" || !record.source) return;
      const cause = causes.get(`${record.session} ${record.ts}`);
      change(record.session, (status) => withStep(status, record, cause));
    },
    unrouted,
    show: (session, part) => change(session, (status) => ({ ...status, ...part })),
    flush: () => Promise.all(saving.values()),
  };
}
