import { digest } from "./digest.ts";
import { clamp, type Effort } from "./effort.ts";
import { isUnderWay } from "./history.ts";
import type { Entry, Lineage, Store, Verdict } from "./store.ts";
import type { Conversation, Item } from "./wire.ts";

export const LINEAGE_STATUSES = ["new", "preserved", "branched", "untracked"] as const;

/**
 * The policy of an entry that holds no decision. It marks a prefix that went out inside a longer history,
 * so that a branch from there finds the same base and updates.
 */
const WAYPOINT = "";

/** Undo rarely reaches further back, and a history first seen midway would otherwise write thousands. */
const MAX_WAYPOINTS = 128;

/** A store that also tells when its answer is only what this process remembers. */
export interface Records extends Pick<Store, "replace"> {
  /** As a store's, but yields nothing if the first entry is to last and could not be saved. */
  add(entries: readonly [Entry, ...Entry[]]): Promise<Lineage | undefined>;
  find(hashes: readonly string[], policy: string): Promise<{ entry: Entry | undefined; complete: boolean }>;
}

/** What earlier requests oblige this one to do. */
export interface Past {
  readonly lineage: Lineage;
  /** How many of the items have gone out before, and so cannot take a new update among them. */
  readonly sent: number;
  readonly status: (typeof LINEAGE_STATUSES)[number];
  /** The verdict on the step just before, if this one may be guessed from it. */
  readonly basis?: Verdict | undefined;
  /** This very history was decided under this policy. */
  readonly decided: boolean;
  /** False after a failed read. A record built on that would win as the longest prefix, so none is made. */
  readonly complete: boolean;
  /**
   * Stores the decision, and returns the one that stands: a duplicate request may have come first. If a
   * binding update cannot be saved, that is this past's own `lineage`.
   */
  record(next: Lineage): Promise<Lineage>;
  /** Changes part of the stored decision. */
  amend(change: Partial<Lineage>): Promise<void>;
}

export interface Lookup {
  readonly policy: string;
  readonly baseEffort: Effort;
  /** The client's request-level effort, where earlier requests may have carried it to the upstream. */
  readonly stated: string | undefined;
  /** This conversation has not been routed, though another that opens with the same prompt may have been. */
  readonly stranger: boolean;
  /** The base after a failed read with nothing remembered, when no update may carry the user's wish. */
  readonly blindEffort: Effort;
}

export async function recall(records: Records, conversation: Conversation, lookup: Lookup): Promise<Past> {
  const { items, clientBase } = conversation;
  const { policy, stated } = lookup;
  const [first, last] = [items[0], items.at(-1)];
  const baseFor = (effort: Effort): string =>
    clientBase ? (stated ?? "") : clamp(effort, conversation.model.efforts);
  const base = baseFor(lookup.baseEffort);
  if (conversation.detached || !first || !last) return untracked(base);

  // A conversation joined midway keeps the client's effort, and a new one gets ours. An edit of the first
  // prompt makes either look like the other, so the choice is recorded for the opening that they share.
  const differs = stated !== undefined && stated !== base;
  const opening = differs && !lookup.stranger ? [digest(first.hash, `${stated} ${base}`)] : [];
  const hashes = items.map((item) => item.hash);
  const { entry, complete } = await records.find(
    lookup.stranger ? fromFirstReply(items) : opening.concat(hashes),
    policy,
  );

  const sent = entry ? hashes.lastIndexOf(entry.hash) + 1 : 0;
  const decided = sent === items.length && entry?.policy === policy;
  const status = complete ? statusOf(sent > 0 ? entry : undefined, items.slice(sent)) : "untracked";
  const freshBase = differs && isUnderWay(items) ? stated : complete ? base : baseFor(lookup.blindEffort);
  const found = entry?.lineage ?? { base: freshBase, updates: [] };
  const lineage = {
    ...(decided ? found : inherited(found, conversation)),
    ...(clientBase === "always" && { base: conversation.stated ?? "" }),
  };

  const entries = (next: Lineage): [Entry, ...Entry[]] => [
    // Later records add nothing that a replay needs, so they may expire.
    {
      hash: last.hash,
      policy,
      lineage: next,
      lasting: conversation.binding && (next.added || next.lenient !== lineage.lenient),
    },
    ...waypoints(items, sent, next),
    ...(entry ? [] : opening.map((hash) => ({ hash, policy: WAYPOINT, lineage: found }))),
  ];
  let standing: Lineage = lineage;
  async function amend(change: Partial<Lineage>): Promise<void> {
    standing = { ...standing, ...change };
    if (complete) await records.replace(entries(standing));
  }
  async function record(next: Lineage): Promise<Lineage> {
    const stored = complete ? await records.add(entries(next)) : next;
    // A write that was given up on may yet land, and must then be overwritten with what really went out.
    if (!stored) await amend({});
    standing = stored ?? lineage;
    return standing;
  }
  const basis = status === "preserved" && found.settled ? found.verdict : undefined;
  return { lineage, sent, status, basis, decided, complete, record, amend };
}

/** What a longer history takes over from a shorter one's record. */
function inherited({ base, updates, verdict, lenient }: Lineage, conversation: Conversation): Lineage {
  return { base, updates: updates.filter((update) => conversation.keeps(update)), verdict, lenient };
}

/** The hashes that no other conversation can share, since no two replies are alike. */
function fromFirstReply(items: readonly Item[]): string[] {
  const first = items.findIndex((item) => item.kind === "model");
  return first === -1 ? [] : items.slice(first).map((item) => item.hash);
}

function untracked(base: string): Past {
  return {
    lineage: { base, updates: [] },
    sent: 0,
    status: "untracked",
    decided: false,
    complete: true,
    record: async (next) => next,
    amend: async () => {},
  };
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
  const floor = Math.max(
    sent,
    items.findIndex((item) => item.kind === "user"),
  );
  for (let length = items.length - 1; length > floor && entries.length < MAX_WAYPOINTS; length--) {
    const item = items[length - 1];
    if (!item || !(item.kind === "user" || items[length]?.kind === "user" || length === sent + 1)) continue;
    const lineage = { base, updates: updates.filter((update) => update.at < length), verdict, lenient };
    entries.push({ hash: item.hash, policy: WAYPOINT, lineage });
  }
  return entries;
}

function statusOf(entry: Entry | undefined, unsent: readonly Item[]): Past["status"] {
  if (!entry) return "new";
  // A plain step adds one reply to the last request. With a second, some request in between was rewritten.
  const replies = unsent.filter(
    (item, index) => item.kind === "model" && unsent[index - 1]?.kind !== "model",
  );
  return entry.policy === WAYPOINT || replies.length > 1 ? "branched" : "preserved";
}
