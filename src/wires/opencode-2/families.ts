import { claudeModel, gptModel } from "../../catalogue/models.ts";
import type { Model } from "../../routing/model.ts";
import type { Conversation, Item } from "../../routing/wire.ts";
import type { Fields } from "../../values.ts";
import type { HttpWire } from "../http-wire.ts";
import { readObjection as claudeObjection } from "../messages/reply.ts";
import { CLAUDE_RULES } from "../messages/rules.ts";
import { readObjection as gptObjection } from "../responses/reply.ts";
import { gptRules } from "../responses/rules.ts";

/** What differs between the vendors that the host writes updates for. */
export interface Family {
  readonly model: (id: string) => Model | undefined;
  /** The name of the host's option for effort. */
  readonly option: string;
  /** What the host's marker for its default variant states, where that is known. */
  readonly defaultEffort: string | undefined;
  readonly readObjection: HttpWire["readObjection"];
  /** Whether the host leaves out every marker under these settings. */
  dropsMarkers(settings: Fields): boolean;
  /** Begins the hash chain. */
  seed(provider: string, model: string): string;
  /** The parts of a message that identify it. */
  identity(content: readonly Fields[]): readonly Fields[];
  rules(items: readonly Item[]): Pick<Conversation, "keeps" | "slot" | "perTurn" | "binding" | "clientBase">;
}

const GPT: Family = {
  model: gptModel,
  option: "reasoningEffort",
  defaultEffort: "medium",
  readObjection: gptObjection,
  dropsMarkers: (settings) => settings.reasoningMode === "pro" || settings.contextManagement !== undefined,
  seed: (provider, model) => `opencode-2 ${provider}/${model}`,
  identity: (content) => content,
  rules: gptRules,
};

const CLAUDE: Family = {
  model: claudeModel,
  option: "effort",
  defaultEffort: undefined,
  readObjection: claudeObjection,
  dropsMarkers: () => false,
  // Updates outlive a change of model, which costs the messages their thinking and provider data.
  seed: () => "opencode-2 claude",
  identity: (content) =>
    content
      .filter(({ type }) => type !== "reasoning")
      .map(({ providerMetadata: _, cache: __, ...part }) => part),
  rules: (items) => ({ ...CLAUDE_RULES, clientBase: "first", slot: () => items.length }),
};

export function familyOf(provider: string): Family {
  return provider === "anthropic" ? CLAUDE : GPT;
}
