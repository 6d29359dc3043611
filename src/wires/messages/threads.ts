import type { Item, ThreadPosition } from "../../routing/conversation.ts";
import { digest } from "../../routing/digest.ts";
import type { MessageItem } from "./items.ts";

/** The `threadHash` after a message. A reply leaves it as it was, since a thread's client never sends one. */
export function nextThreadHash(
  before: string | undefined,
  message: Pick<MessageItem, "kind" | "signed">,
): string {
  const hash = before ?? "messages thread";
  return message.kind === "model" ? hash : digest(hash, message.signed);
}

/** A thread's whole history: placeholders for what the upstream holds, and then the request's own messages. */
export function wholeThread(
  earlier: ThreadPosition,
  replyHash: string,
  added: readonly MessageItem[],
): Item[] {
  const { length, statement, compactionAt } = earlier;
  const items: Item[] = Array(length).fill({ kind: "other", hash: replyHash });
  if (statement) items[statement.at] = { kind: "update", hash: replyHash, effort: statement.effort };
  if (compactionAt !== undefined) items[compactionAt] = { kind: "other", hash: replyHash, compacts: true };
  const compacts = compactionAt === length - 1;
  items[length - 1] = { kind: "model", hash: replyHash, threadHash: earlier.hash, compacts };
  for (const message of added) {
    const before = items.at(-1);
    items.push({
      ...message,
      hash: digest(before?.hash ?? "", message.signed),
      threadHash: nextThreadHash(before?.threadHash, message),
    });
  }
  return items;
}
