import { fields } from "../../values.ts";
import { digest } from "../digest.ts";
import type { Conversation, Statement } from "../read/conversation.ts";
import { clientStatement } from "../read/history.ts";
import type { ReplyEnd } from "../read/reply.ts";
import { DAY_MS, type KeyValueStore, LINEAGE_LIFE_DAYS } from "./store.ts";

// A request may only name its earlier history: by a reply's id, a conversation's id or a compaction item. What
// the router must still know of that history is stored under the same name. Most have nothing of the kind.

interface UnseenFacts extends Pick<ReplyEnd, "compacted"> {
  /** What the client's own updates in it add up to. */
  readonly statement?: Statement | undefined;
}

/** What a request leaves to be stored once its reply has ended. */
export interface PendingFacts extends Pick<UnseenFacts, "statement"> {
  /** The id that later requests will name, if that is not the reply's. */
  readonly id?: string | undefined;
}

const keyOf = (id: string): string => `unseen history ${digest(id)}`;

export async function readFacts(store: KeyValueStore, id: string): Promise<UnseenFacts | undefined> {
  const stored = await store.read(keyOf(id));
  return stored ? fields(stored) : undefined;
}

/** The conversation, with what its client stated in the part that the request does not show. */
export async function withEarlierStatement<Sent>(
  store: KeyValueStore,
  conversation: Conversation<Sent>,
): Promise<Conversation<Sent>> {
  const { history, items, upstreamMayCompact } = conversation;
  const compactionAt = upstreamMayCompact ? items.findLastIndex(({ compactionId }) => compactionId) : -1;
  const id = items[compactionAt]?.compactionId ?? (history.kind === "hidden" ? history.id : undefined);
  const facts = id && (await readFacts(store, id));
  if (!facts) return conversation;

  // The update after that compaction is the upstream's. It repeats the effort in force, which may be ours.
  const length = compactionAt === -1 ? 0 : compactionAt + 2;
  const resumed = { ...conversation, earlierStatement: { ...facts.statement, length } };
  return clientStatement(resumed)?.persistent
    ? { ...resumed, purpose: { kind: "unroutable", reason: "persistent_reasoning" } }
    : resumed;
}

/** Yields nothing if no later request can name this history. */
export function pendingFactsOf(conversation: Conversation): PendingFacts | undefined {
  const { history, isStored, upstreamMayCompact } = conversation;
  // A thread's statement is in the record of its reply.
  if (history.kind === "thread") return {};
  const id = history.kind === "hidden" && history.keepsId ? history.id : undefined;
  return id || isStored || upstreamMayCompact ? { id, statement: clientStatement(conversation) } : undefined;
}

export function storeFacts(store: KeyValueStore, { id, statement }: PendingFacts, end: ReplyEnd): void {
  const { replyId, compacted, compactionId } = end;
  const write = (name: string | undefined): void => {
    if (name) void store.write(keyOf(name), { statement, compacted }, LINEAGE_LIFE_DAYS * DAY_MS);
  };
  if (statement || compacted) write(id ?? replyId);
  write(compactionId);
}
