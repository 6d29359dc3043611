import type { Conversation, Item } from "../../routing/conversation.ts";

/** How Claude takes updates, in whichever format its messages come: each goes last, and stays for good. */
export function claudeRules(items: readonly Item[]): Pick<Conversation, "updateRule" | "keeps" | "slot"> {
  return { updateRule: "signed_once_a_turn", keeps: () => true, slot: () => items.length };
}
