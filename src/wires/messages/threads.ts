import type { Item } from "../../routing/conversation.ts";
import { digest } from "../../routing/digest.ts";
import type { ThreadPosition } from "../../routing/lineage/lineage.ts";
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
  const { length, statement } = earlier;
  const items: Item[] = Array(length).fill({ kind: "other", hash: replyHash });
  if (statement) items[statement.at] = { kind: "update", hash: replyHash, effort: statement.effort };
  items[length - 1] = { kind: "model", hash: replyHash, threadHash: earlier.hash };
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
