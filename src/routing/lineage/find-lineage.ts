import type { Call } from "../call.ts";
import type { Conversation, Item } from "../read/conversation.ts";
import { hasNewInput, isUnderWay } from "../read/history.ts";
import { type HistoryKeys, isBorrowed, keysToFind, lengthUnder } from "./history-keys.ts";
import { inherited, type Lineage } from "./lineage.ts";
import { type FoundEntries, type LineageEntry, NO_DECISION, type ResilientStore } from "./store.ts";

export const LINEAGE_STATUSES = ["new", "preserved", "branched", "untracked"] as const;

export type LineageStatus = (typeof LINEAGE_STATUSES)[number];

/** How the record that was found stands to this request. */
export type Match =
  /** Nothing was found. */
  | "none"
  /** It is of a shorter history, or of this one under other settings. */
  | "earlier"
  /** As `earlier`, but of an opening, and maybe another conversation's. */
  | "borrowed"
  /** This very history was decided under these settings: the request is a retry. */
  | "same"
  /** As `same`, but the history has been sent under other settings since, and that record is the newer. */
  | "same_but_older"
  /** As `same`, but the record asks for a new decision, which takes its place. */
  | "to_replace";

/** What earlier requests oblige this one to do. */
export interface FoundLineage {
  readonly keys: HistoryKeys;
  /** A digest of the settings that bear on this request's decision. */
  readonly policy: string;
  readonly match: Match;
  /** What this request takes over, if anything was found. */
  readonly recorded: Lineage | undefined;
  /** How many of the items have gone out before, and so cannot take a new update among them. */
  readonly sent: number;
  readonly status: LineageStatus;
  /** The store could not be read. A record built on that would win as the longest prefix, so none is made. */
  readonly readFailed: boolean;
}

export function isRetry({ match }: FoundLineage): boolean {
  return match === "same" || match === "same_but_older";
}

/** Finds the record of the longest part of this history that has gone out before. */
export async function findLineage(
  store: ResilientStore,
  conversation: Conversation,
  call: Call,
  { keys, policy }: Pick<FoundLineage, "keys" | "policy">,
): Promise<FoundLineage> {
  const { items } = conversation;
  const tracked = conversation.history.kind !== "hidden" && items.length > 0;
  const { entries, complete } = tracked
    ? await read(store, conversation, call, keys)
    : { entries: [], complete: true };

  const [newest] = entries;
  const sent = newest ? lengthUnder(newest.hash, items) : 0;
  const samePolicy = entries.find((each) => each.policy === policy);
  // After an undo, the reply in the history is the one to the request that was sent last. Without an id,
  // though, several conversations may be using this opening at once, and only their settings tell them apart.
  const sharedOpening = call.conversationId === undefined && sent <= keys.openingLength;
  const resent = sent === items.length;
  // A first request that got no verdict is decided again, or one failure would decide every later "hi".
  const isRepeat = resent && samePolicy && (isUnderWay(items) || samePolicy.lineage.verdict !== undefined);
  const entry = (isRepeat || (sharedOpening && !resent) ? samePolicy : undefined) ?? newest;

  function matchOf({ hash }: LineageEntry): Match {
    if (isRepeat) return entry === newest ? "same" : "same_but_older";
    if (resent && samePolicy) return "to_replace";
    return isBorrowed(hash, items, keys) ? "borrowed" : "earlier";
  }

  const status =
    tracked && complete ? statusOf(sent > 0 ? entry : undefined, items.slice(sent)) : "untracked";
  const takenOver = ({ lineage }: LineageEntry): Lineage => ({
    ...inherited(lineage),
    updates: lineage.updates.filter((update) => conversation.keeps(update)),
  });
  return {
    keys,
    policy,
    match: entry ? matchOf(entry) : "none",
    recorded: entry && (isRepeat ? entry.lineage : takenOver(entry)),
    sent,
    status,
    readFailed: !complete,
  };
}

function read(
  store: ResilientStore,
  conversation: Conversation,
  call: Call,
  keys: HistoryKeys,
): FoundEntries | Promise<FoundEntries> {
  const { updateRule, items } = conversation;
  const hashes = keysToFind(conversation, call, keys);
  // Within a turn that this process runs alone, the store can hold nothing newer than its own last request.
  const recalled = hasNewInput(items) ? [] : store.recall(hashes);
  const [last] = recalled;
  if (
    last &&
    !isBorrowed(last.hash, items, keys) &&
    countReplies(items.slice(lengthUnder(last.hash, items))) <= 1
  )
    return { entries: recalled, complete: true };

  // Without its updates the conversation would lose its thinking, and some clients have the upstream drop that
  // without an error. What this process remembers will not do, since another may have seen an edit since.
  const needsStore = updateRule === "signed_once_a_turn" && isUnderWay(items);
  return needsStore ? store.findAfterOutage(hashes, call.signal) : store.find(hashes);
}

function countReplies(items: readonly Item[]): number {
  return items.filter((item, index) => item.kind === "model" && items[index - 1]?.kind !== "model").length;
}

function statusOf(entry: LineageEntry | undefined, unsent: readonly Item[]): LineageStatus {
  if (!entry) return "new";
  const isBranchPoint = entry.policy === NO_DECISION && !entry.lineage.thread;
  // A plain step adds one reply to the last request. With a second, some request in between was rewritten.
  return isBranchPoint || countReplies(unsent) > 1 ? "branched" : "preserved";
}
