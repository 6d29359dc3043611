import type { Conversation, Item, Update } from "../../routing/wire.ts";

/** How GPT takes updates, in whichever format its items come. */
export function gptRules(items: readonly Item[], detached = false): Pick<Conversation, "keeps" | "slot"> {
  return {
    keeps: ({ at }) => isClear(items, at),
    // Out of sight the history may end in an update, and only the last place cannot touch that one.
    slot: (sent, updates) => slot(items, detached ? items.length : sent, updates),
  };
}

/** The upstream refuses two updates in a row, and the caller's own may turn up where ours stood last. */
function isClear(items: readonly Item[], at: number): boolean {
  return items[at]?.kind !== "update" && items[at - 1]?.kind !== "update";
}

/** Before the current user message, else last. Nowhere, if both would touch another update. */
function slot(items: readonly Item[], sent: number, updates: readonly Update[]): number | undefined {
  // Anything later that states an effort, or ends one, would overrule an update placed before it.
  const current = items.findLastIndex(
    (item) => item.effort !== undefined || (item.kind !== "other" && item.kind !== "update"),
  );
  const places =
    items[current]?.kind === "user" && current >= sent ? [current, items.length] : [items.length];
  return places.find((at) => at > (updates.at(-1)?.at ?? -1) && isClear(items, at));
}
