import type { Item, Update } from "../routing/wire.ts";

/** The upstream refuses two updates in a row, and the caller's own may turn up where ours stood last. */
export function keeps(items: readonly Item[], at: number): boolean {
  return items[at]?.kind !== "update" && items[at - 1]?.kind !== "update";
}

/** Before the current user message, else last. Nowhere, if both would touch another update. */
export function slot(items: readonly Item[], sent: number, updates: readonly Update[]): number | undefined {
  // Anything later that states an effort, or ends one, would overrule an update placed before it.
  const current = items.findLastIndex(
    (item) => item.effort !== undefined || (item.kind !== "other" && item.kind !== "update"),
  );
  const places =
    items[current]?.kind === "user" && current >= sent ? [current, items.length] : [items.length];
  return places.find((at) => at > (updates.at(-1)?.at ?? -1) && keeps(items, at));
}
