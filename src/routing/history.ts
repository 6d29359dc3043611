import type { Lineage } from "./lineage/store.ts";
import type { Conversation, Item } from "./wire.ts";

/** The index of the first item that came after the model last spoke. */
export function stepStart(items: readonly Item[]): number {
  return items.findLastIndex((item) => item.kind === "model") + 1;
}

export function hasNewInput(items: readonly Item[]): boolean {
  return items.slice(stepStart(items)).some((item) => item.kind === "user");
}

/** Whether the model has spoken since the history began, or was rebuilt by a compaction. */
export function isUnderWay(items: readonly Item[]): boolean {
  return items.findLast((item) => item.kind === "model" || item.kind === "compaction")?.kind === "model";
}

/** The effort that governs the next reply. After a compaction none does, until one is stated again. */
export function effortInForce(items: readonly Item[], { base, updates }: Lineage): string | undefined {
  const own = updates.at(-1);
  for (let index = items.length - 1; index >= (own?.at ?? 0); index--) {
    const item = items[index];
    if (item?.effort !== undefined) return item.effort;
    if (item?.kind === "compaction") return undefined;
  }
  return own?.effort ?? (base || undefined);
}

/** The effort that would govern the next reply without the router, if the client states any. */
export function clientEffort(
  { items, stated }: Conversation,
  before: number = items.length,
): string | undefined {
  return items.findLast((item, index) => index < before && item.effort !== undefined)?.effort ?? stated;
}

/** The effort that the caller changes to in this step. A restatement or a compaction's echo is no change. */
export function callerChange(conversation: Conversation): string | undefined {
  const { items } = conversation;
  const index = items.findLastIndex((item) => item.effort !== undefined);
  if (index < stepStart(items) || items[index]?.echo || items[index - 1]?.kind === "compaction")
    return undefined;
  const effort = items[index]?.effort;
  return effort === clientEffort(conversation, index) ? undefined : effort;
}
