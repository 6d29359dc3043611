import type { Candidate } from "../../../auto/choose-model.ts";
import type { Tier } from "../../../auto/tiers.ts";
import { fields, string } from "../../../values.ts";
import { PROVIDER_ID, VARIANT } from "../names.ts";

export type ModelName = Pick<Candidate, "provider" | "id" | "variant">;

/** OpenCode 2 picks a model's prompt and tools by its id, so this one has to say `gpt`. */
export const AUTO_ID = "gpt-auto";
export const AUTO_NAME = "Auto";

export const DEFAULT_MODELS: Readonly<Record<Tier, string>> = {
  simple: "gpt-6.1-terra",
  medium: "gpt-6.1-sol",
  complex: "gpt-6-astra",
};

export function isAuto(model: ModelName | undefined): boolean {
  return model?.provider === PROVIDER_ID && model.id === AUTO_ID;
}

export function formatName({ provider, id, variant }: ModelName): string {
  return `${provider}/${id}${variant && variant !== "default" ? `#${variant}` : ""}`;
}

/** A model as either host refers to it. */
export function nameOf(model: unknown): ModelName {
  const { providerID, modelID, id = modelID, variant } = fields(model);
  return { provider: String(providerID), id: String(id), variant: string(variant) };
}

export function parseName(name: string): ModelName {
  const [, provider = "", id = "", variant] = /^([^/]*)\/([^#]*)(?:#(.*))?$/.exec(name.trim()) ?? [];
  return { provider, id, variant };
}

/** The model of a tier. `loginOnly`: our provider cannot serve, but the user's own `openai` can. */
export function tierModel(tier: Tier, chosen: unknown, loginOnly: boolean): ModelName {
  if (typeof chosen === "string") return parseName(chosen);
  const id = DEFAULT_MODELS[tier];
  return loginOnly ? { provider: "openai", id, variant: VARIANT } : { provider: PROVIDER_ID, id };
}

export function isRouted({ provider, variant }: ModelName): boolean {
  return provider === PROVIDER_ID || variant === VARIANT;
}
