import type { ModelFamily } from "../../catalogue/families.ts";
import type { Conversation, Item } from "../../routing/read/conversation.ts";
import { type Fields, fields } from "../../values.ts";
import { claudeRules } from "../messages/write.ts";
import { gptRules } from "../responses/rules.ts";
import { isReasoning } from "./messages.ts";

/** How OpenCode 2's messages differ between model families. */
export interface Dialect {
  /** The effort that the host's marker for its default variant states, where that is known. */
  readonly defaultEffort: string | undefined;
  /** Whether the host leaves out every marker under these settings. */
  dropsMarkers(settings: Fields): boolean;
  /** Whether these settings leave reasoning summaries unasked for. */
  lacksSummaries(settings: Fields): boolean;
  /** Begins the hash chain. */
  seed(provider: string, model: string): string;
  /** The parts of a message that identify it. */
  identity(content: readonly Fields[]): readonly Fields[];
  rules(items: readonly Item[]): Pick<Conversation, "updateRule" | "keeps" | "slot">;
}

export const DIALECTS: Readonly<Record<ModelFamily["name"], Dialect>> = {
  gpt: {
    defaultEffort: "medium",
    dropsMarkers: (settings) => settings.reasoningMode === "pro" || settings.contextManagement !== undefined,
    lacksSummaries: (settings) => settings.reasoningSummary === undefined,
    seed: (provider, model) => `opencode-2 ${provider}/${model}`,
    identity: (content) => content,
    rules: gptRules,
  },
  claude: {
    defaultEffort: undefined,
    dropsMarkers: (settings) => fields(settings.thinking).type === "disabled",
    lacksSummaries: (settings) => settings.thinking === undefined,
    // Updates outlive a change of model, which costs the messages their thinking and provider data.
    seed: () => "opencode-2 claude",
    identity: (content) =>
      content.filter((part) => !isReasoning(part)).map(({ providerMetadata: _, cache: __, ...part }) => part),
    rules: claudeRules,
  },
};
