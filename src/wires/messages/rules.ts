import type { Conversation, Unroutable } from "../../routing/wire.ts";
import { fields } from "../../values.ts";

/** How Claude takes updates, in whichever format its messages come. */
export const CLAUDE_RULES: Pick<Conversation, "perTurn" | "binding" | "keeps"> = {
  perTurn: true,
  binding: true,
  keeps: () => true,
};

/** Two thinking modes forbid a change of effort. In one of them Claude still checks its earlier thinking. */
export function underThinking<Sent>(
  thinking: unknown,
  conversation: Conversation<Sent>,
): Conversation<Sent> | Unroutable<Sent> {
  const { type } = fields(thinking);
  if (type !== "disabled" && type !== "between_tools") return conversation;
  return {
    model: conversation.model.id,
    unroutable: "thinking_mode",
    bound: type === "disabled" ? undefined : conversation,
  };
}
