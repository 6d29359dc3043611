import type { Conversation } from "../read/conversation.ts";
import type { FoundLineage } from "./find-lineage.ts";
import { forkKey, ownKey } from "./history-keys.ts";
import { inherited, type Lineage } from "./lineage.ts";
import { type EntryBatch, type LineageEntry, NO_DECISION, type ResilientStore } from "./store.ts";

/** Undo rarely reaches further back, and a history first seen midway would otherwise write thousands. */
const MAX_BRANCH_POINTS = 128;

export type Recording =
  /** The lineage may go out. */
  | { readonly kind: "saved" }
  /** A duplicate request was recorded first, and its lineage must go out instead. */
  | { readonly kind: "overtaken"; readonly lineage: Lineage }
  /** The lineage holds a signed update that could not be stored, and so must not go out. */
  | { readonly kind: "unsaved" };

/** Stores the decision for a request, before the request is sent. */
export async function recordLineage(
  store: ResilientStore,
  conversation: Conversation,
  found: FoundLineage,
  lineage: Lineage,
): Promise<Recording> {
  const entries = entriesFor(conversation, found, lineage);
  if (!entries || found.match === "same") return { kind: "saved" };
  // Writing a record again makes it the newest, which is the one that the next request takes.
  const overwrites = found.match === "same_but_older" || found.match === "to_replace";
  const stored = await (overwrites ? store.overwrite(entries) : store.add(entries));
  if (!stored) return { kind: "unsaved" };
  return stored === lineage ? { kind: "saved" } : { kind: "overtaken", lineage: stored };
}

/** What replaces a request's record if something else went out. */
export function correctionEntries(
  conversation: Conversation,
  found: FoundLineage,
  lineage: Lineage,
): LineageEntry[] {
  // What is corrected may be permanent. A correction that expired before it would bring the old updates back.
  const permanent = conversation.updateRule === "signed_once_a_turn";
  return entriesFor(conversation, found, lineage)?.map((entry) => ({ ...entry, permanent })) ?? [];
}

/** The entries that hold the decision itself. */
export function decisionEntries(
  conversation: Conversation,
  found: FoundLineage,
  lineage: Lineage,
): LineageEntry[] {
  if (found.status === "untracked") return [];
  // A record that adds nothing which a replay needs may expire, since an earlier one will serve. A borrowed
  // one may be overwritten by its owner.
  const adds =
    lineage.addedUpdate ||
    (found.match === "borrowed" && lineage.updates.length > 0) ||
    lineage.updates.length < (found.recorded?.updates.length ?? 0);
  const permanent = conversation.updateRule === "signed_once_a_turn" && adds;
  const keys = [
    ownKey(conversation, found.keys, conversation.items.length),
    forkKey(conversation, found.keys),
  ];
  return keys.flatMap((hash) => (hash ? { hash, policy: found.policy, lineage, permanent } : []));
}

function entriesFor(
  conversation: Conversation,
  found: FoundLineage,
  lineage: Lineage,
): EntryBatch | undefined {
  const [first, ...copies] = decisionEntries(conversation, found, lineage);
  if (!first) return undefined;
  const { baseKey } = found.keys;
  const { base, firstEffort } = lineage;
  const baseEntry =
    baseKey && found.sent === 0
      ? [{ hash: baseKey, policy: NO_DECISION, lineage: { base, firstEffort, updates: [] } }]
      : [];
  return [first, ...copies, ...branchPoints(conversation, found, lineage), ...baseEntry];
}

/**
 * Entries for prefixes that went out only inside this longer history, so that a branch from there finds the
 * same updates. They stand on both sides of each new user message, which is where hosts undo and edit, and at
 * the first new item, which fixes which of several records of the matched history this branch continues.
 */
function branchPoints(
  conversation: Conversation,
  { keys, sent }: FoundLineage,
  lineage: Lineage,
): LineageEntry[] {
  const { items } = conversation;
  const lengths: number[] = [];
  // Unrelated conversations share whatever precedes their first user message.
  const shortest =
    Math.max(
      sent,
      items.findIndex((item) => item.kind === "user"),
    ) + 1;
  for (let length = items.length - 1; length >= shortest && lengths.length < MAX_BRANCH_POINTS; length--) {
    if (items[length - 1]?.kind === "user" || items[length]?.kind === "user" || length === sent + 1)
      lengths.push(length);
  }
  return lengths.map((length) => ({
    hash: ownKey(conversation, keys, length),
    policy: NO_DECISION,
    lineage: { ...inherited(lineage), updates: lineage.updates.filter(({ at }) => at < length) },
  }));
}
