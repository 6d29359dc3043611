import type { Conversation } from "../../routing/wire.ts";
import { fields } from "../values.ts";

/** How Claude takes updates, in whichever format its messages come. */
export const CLAUDE_RULES: Pick<Conversation, "perTurn" | "binding" | "keeps"> = {
  perTurn: true,
  binding: true,
  keeps: () => true,
};

export function forbidsChange(thinking: unknown): boolean {
  const { type } = fields(thinking);
  return type === "disabled" || type === "between_tools";
}
