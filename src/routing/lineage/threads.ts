import { digest } from "../digest.ts";
import type { Conversation } from "../read/conversation.ts";
import { inherited, type Lineage } from "./lineage.ts";
import { NO_DECISION, type ResilientStore } from "./store.ts";
import { readFacts } from "./unseen-history.ts";

// In a thread the upstream holds the history, and a request names only the reply that it follows. So the
// lineage is also stored under each reply's id.

function replyHash(replyId: string): string {
  return digest("thread reply ", replyId);
}

/** The whole conversation that a request continues. Any other request is returned as it is. */
export async function resumeThread<Sent>(
  store: ResilientStore,
  conversation: Conversation<Sent>,
  signal: AbortSignal,
): Promise<Conversation<Sent>> {
  const { history } = conversation;
  if (history.kind !== "after_reply") return conversation;
  const hash = replyHash(history.replyId);
  // Without its record the thread goes untouched for good.
  const found = await store.find([hash]);
  const { entries, complete } =
    found.complete || found.entries.length > 0 ? found : await store.findAfterOutage([hash], signal);
  const position = entries.find(({ lineage }) => lineage.thread)?.lineage.thread;
  if (position) {
    // The record was written when the reply began, and so before any compaction in it showed.
    const compacted = (await readFacts(store, history.replyId))?.compacted;
    return history.resume(compacted ? { ...position, compactionAt: position.length - 1 } : position, hash);
  }
  const reason = complete ? "unknown_thread" : "store_unavailable";
  return { ...conversation, purpose: { kind: "unroutable", reason }, items: [] };
}

export async function recordThreadReply(
  store: ResilientStore,
  { items }: Conversation,
  lineage: Lineage,
  replyId: string,
): Promise<void> {
  const at = items.findLastIndex((item) => item.effort !== undefined);
  const effort = items[at]?.effort;
  const compactionAt = items.findLastIndex((item) => item.compacts);
  const last = items.at(-1);
  const thread = {
    // A reply that follows an unfinished one carries it on, as the same message.
    length: last?.kind === "model" ? items.length : items.length + 1,
    hash: last?.threadHash ?? "",
    statement: effort === undefined ? undefined : { at, effort },
    compactionAt: compactionAt === -1 ? undefined : compactionAt,
  };
  await store.replace([
    { hash: replyHash(replyId), policy: NO_DECISION, lineage: { ...inherited(lineage), thread } },
  ]);
}
