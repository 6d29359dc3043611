import { digest } from "../digest.ts";
import { clamp, type Effort } from "../effort.ts";
import { isUnderWay } from "../history.ts";
import type { Conversation, Item } from "../wire.ts";
import { createRecorder, RECORD_NOTHING, type Recorder, WAYPOINT } from "./record-lineage.ts";
import type { Entry, Lineage, Records, Verdict } from "./store.ts";

export const LINEAGE_STATUSES = ["new", "preserved", "branched", "untracked"] as const;

/** What earlier requests oblige this one to do. */
export interface Past extends Recorder {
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
  const { items } = conversation;
  const { policy, stranger } = lookup;
  const hash = items.at(-1)?.hash;
  if (conversation.detached || hash === undefined)
    return untracked(newBase(conversation, lookup.stated, lookup.baseEffort));

  const hashes = items.map((item) => item.hash);
  const openings = stranger ? [] : openingOf(conversation, lookup);
  const { entry, complete } = await records.find(
    stranger ? fromFirstReply(items) : openings.concat(hashes),
    policy,
  );

  const sent = entry ? hashes.lastIndexOf(entry.hash) + 1 : 0;
  const decided = sent === items.length && entry?.policy === policy;
  const status = complete ? statusOf(sent > 0 ? entry : undefined, items.slice(sent)) : "untracked";
  const found = entry?.lineage ?? { base: firstBase(conversation, lookup, complete), updates: [] };
  const lineage = {
    ...(decided ? found : inherited(found, conversation)),
    ...(conversation.clientBase === "always" && { base: conversation.stated ?? "" }),
  };
  const basis = status === "preserved" && found.settled ? found.verdict : undefined;
  const others = entry
    ? []
    : openings.map((opening) => ({ hash: opening, policy: WAYPOINT, lineage: found }));
  const recorder = complete
    ? createRecorder(records, conversation, { hash, policy, lineage, sent, others })
    : RECORD_NOTHING;
  return { lineage, sent, status, basis, decided, complete, ...recorder };
}

/** The base of a conversation that begins now. */
function newBase({ clientBase, model }: Conversation, stated: string | undefined, ours: Effort): string {
  return clientBase ? (stated ?? "") : clamp(ours, model.efforts);
}

/** The base of a history with no record. One that is joined midway keeps the client's effort. */
function firstBase(
  conversation: Conversation,
  { stated, baseEffort, blindEffort }: Lookup,
  complete: boolean,
): string {
  if (stated !== undefined && isUnderWay(conversation.items)) return stated;
  return newBase(conversation, stated, complete ? baseEffort : blindEffort);
}

/**
 * An edit of the first prompt makes a conversation of ours look like one joined midway, and an undo does the
 * reverse. Where that would change the base, the choice is recorded under a hash of the opening that they share.
 */
function openingOf(conversation: Conversation, { stated, baseEffort }: Lookup): string[] {
  const base = newBase(conversation, stated, baseEffort);
  const [first] = conversation.items;
  return first && stated !== undefined && stated !== base ? [digest(first.hash, `${stated} ${base}`)] : [];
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
    ...RECORD_NOTHING,
  };
}

function statusOf(entry: Entry | undefined, unsent: readonly Item[]): Past["status"] {
  if (!entry) return "new";
  // A plain step adds one reply to the last request. With a second, some request in between was rewritten.
  const replies = unsent.filter(
    (item, index) => item.kind === "model" && unsent[index - 1]?.kind !== "model",
  );
  return entry.policy === WAYPOINT || replies.length > 1 ? "branched" : "preserved";
}
