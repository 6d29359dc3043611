import { claudeModel, gptModel } from "../../catalogue/models.ts";
import type { Model } from "../../routing/model.ts";
import type { Fields } from "../../values.ts";

interface Offer {
  readonly model: (id: string) => Model | undefined;
  /** What the provider's effort variants set, less the effort. Without it a routed step shows no reasoning. */
  readonly settings: Fields;
}

export const OPENAI: Offer = {
  model: gptModel,
  settings: { reasoningSummary: "auto", include: ["reasoning.encrypted_content"] },
};

export const ANTHROPIC: Offer = {
  model: claudeModel,
  settings: { thinking: { type: "adaptive", display: "summarized" } },
};

/** The host's own providers whose models get the `jev` variant. */
export const OFFERS: ReadonlyMap<string, Offer> = new Map([
  ["openai", OPENAI],
  ["anthropic", ANTHROPIC],
]);
