import type { Conversation, Item, Update } from "../../routing/read/conversation.ts";
import { fields } from "../../values.ts";

/** How GPT takes updates, in whichever format its items come. */
export function gptRules(
  items: readonly Item[],
  historyHidden = false,
): Pick<Conversation, "updateRule" | "keeps" | "slot"> {
  return {
    updateRule: "every_step",
    keeps: ({ at }) => isClear(items, at),
    // A hidden history may end in an update, and only the last place cannot touch that one.
    slot: (sent, updates) => slot(items, historyHidden ? items.length : sent, updates),
  };
}

/** The upstream refuses two updates in a row, and the caller's own may turn up where ours stood last. */
export function isClear(items: readonly Item[], at: number): boolean {
  return items[at]?.kind !== "update" && items[at - 1]?.kind !== "update";
}

/** Before the current user message, else last. Nowhere, if both would touch an update of the caller's. */
function slot(items: readonly Item[], sent: number, updates: readonly Update[]): number | undefined {
  // Anything later that states an effort, or ends one, would overrule an update placed before it.
  const current = items.findLastIndex(
    (item) => item.effort !== undefined || (item.kind !== "other" && item.kind !== "update"),
  );
  const places =
    items[current]?.kind === "user" && current >= sent ? [current, items.length] : [items.length];
  // An update of ours that stands last has no reply yet, so it can give way.
  const isFree = (at: number): boolean => at === items.length || at > (updates.at(-1)?.at ?? -1);
  return places.find((at) => isFree(at) && isClear(items, at));
}

/** Why the upstream would refuse an update in this request. */
export function whyGptTakesNoUpdates(settings: ReadonlyMap<string, unknown>): string | undefined {
  const reasoning = fields(settings.get("reasoning"));
  const multiAgent = settings.get("multi_agent");
  if (reasoning.mode != null && reasoning.mode !== "standard") return "pro_mode";
  if (multiAgent && fields(multiAgent).enabled !== false) return "multi_agent";
  if (settings.get("truncation") === "auto") return "auto_truncation";
  if (settings.get("temperature") != null || settings.get("top_p") != null) return "sampling_parameters";
  if (fields(reasoning.experimental).persistent) return "persistent_reasoning";
  return undefined;
}
