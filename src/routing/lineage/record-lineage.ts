import type { Conversation, Item } from "../wire.ts";
import type { Entry, Lineage, Records } from "./store.ts";

/**
 * The policy of an entry that holds no decision. It marks a prefix that went out inside a longer history,
 * so that a branch from there finds the same base and updates.
 */
export const WAYPOINT = "";

/** Undo rarely reaches further back, and a history first seen midway would otherwise write thousands. */
const MAX_WAYPOINTS = 128;

export interface Recorded {
  /** What is to go out. */
  readonly lineage: Lineage;
  /** Why that is not the decision: a duplicate request came first, or a binding update could not be saved. */
  readonly lost?: "overtaken" | "unsaved";
}

/** Writes the decision for one history. */
export interface Recorder {
  record(next: Lineage): Promise<Recorded>;
  /** Changes part of what was recorded. */
  amend(change: Partial<Lineage>): Promise<void>;
}

export const RECORD_NOTHING: Recorder = { record: async (lineage) => ({ lineage }), amend: async () => {} };

interface Place {
  readonly hash: string;
  readonly policy: string;
  /** What the history inherits. */
  readonly lineage: Lineage;
  readonly sent: number;
  /** Entries to write along with the decision. */
  readonly others: readonly Entry[];
}

export function createRecorder(records: Records, { items, binding }: Conversation, place: Place): Recorder {
  const { hash, policy, lineage: inherited, sent, others } = place;
  let standing = inherited;

  function entries(lineage: Lineage): [Entry, ...Entry[]] {
    // A record that adds nothing which a replay needs may expire, since an earlier one will serve.
    const permanent =
      binding &&
      (lineage.added ||
        lineage.lenient !== inherited.lenient ||
        lineage.updates.length < inherited.updates.length);
    return [{ hash, policy, lineage, permanent }, ...waypoints(items, sent, lineage), ...others];
  }

  async function amend(change: Partial<Lineage>): Promise<void> {
    standing = { ...standing, ...change };
    await records.replace(entries(standing));
  }

  async function record(next: Lineage): Promise<Recorded> {
    const stored = await records.add(entries(next));
    if (stored) {
      standing = stored;
      return stored === next ? { lineage: next } : { lineage: stored, lost: "overtaken" };
    }
    // A write that was given up on may yet land, and must then be overwritten with what really went out.
    await amend({});
    return { lineage: inherited, lost: "unsaved" };
  }

  return { record, amend };
}

/**
 * Entries for both edges of each new user message, which is where hosts undo and edit, and for the first new
 * item, which settles which of several records for the matched history this branch continues.
 */
function waypoints(
  items: readonly Item[],
  sent: number,
  { base, updates, verdict, lenient }: Lineage,
): Entry[] {
  const entries: Entry[] = [];
  // Unrelated conversations share whatever precedes their first user message.
  const firstPrompt = items.findIndex((item) => item.kind === "user");
  for (
    let length = items.length - 1;
    length > Math.max(sent, firstPrompt) && entries.length < MAX_WAYPOINTS;
    length--
  ) {
    const item = items[length - 1];
    if (!item || !(item.kind === "user" || items[length]?.kind === "user" || length === sent + 1)) continue;
    const lineage = { base, updates: updates.filter((update) => update.at < length), verdict, lenient };
    entries.push({ hash: item.hash, policy: WAYPOINT, lineage });
  }
  return entries;
}
