import type { Conversation, Item } from "../../routing/conversation.ts";
import { claudeRules } from "../messages/rules.ts";
import { isClear } from "../responses/rules.ts";

/** Claude's own rules, except that OpenRouter refuses two updates in a row on every model. */
export function claudeChatRules(items: readonly Item[]): Pick<Conversation, "updateRule" | "keeps" | "slot"> {
  return {
    ...claudeRules(items),
    keeps: ({ at }) => isClear(items, at),
    slot: () => (isClear(items, items.length) ? items.length : undefined),
  };
}
