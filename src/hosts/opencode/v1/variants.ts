import { CLAUDE_MODELS, GPT_MODELS } from "../../../catalogue/models.ts";
import { PROVIDERS, providerById } from "../../../catalogue/providers.ts";
import { type Fields, fields, merge, string } from "../../../values.ts";
import { PROVIDER_ID, VARIANT } from "../names.ts";
import { recognise, routabilityOf } from "../routability.ts";
import type { ProviderModels } from "./models.ts";

/** It sets nothing: its name alone asks for routing. */
const JEV_VARIANT = { [VARIANT]: {} };

/** The host's `openai` models, with the variant on those that can be routed. */
export function withVariants(models: ProviderModels): ProviderModels {
  const entries = Object.entries(models).map(([id, model]) => {
    const { api, options } = model;
    const { routable } = routabilityOf({ provider: "openai", id, wireId: api.id, package: api.npm, options });
    return [id, routable ? { ...model, variants: { ...model.variants, ...JEV_VARIANT } } : model];
  });
  return Object.fromEntries(entries);
}

/** Adds the variant to the models that the user has configured. In place, since another plugin may hold a block. */
export function addToConfiguredModels(blocks: Record<string, unknown>): void {
  for (const [provider, given] of Object.entries(blocks)) {
    const block = fields(given);
    const routable = Object.entries(fields(block.models)).filter(
      ([id, entry]) => provider !== PROVIDER_ID && isRoutable(provider, block, id, fields(entry)),
    );
    if (routable.length > 0)
      Object.assign(block, {
        models: withVariantOn(
          block.models,
          routable.map(([id]) => id),
        ),
      });
  }
}

function isRoutable(provider: string, block: Fields, id: string, entry: Fields): boolean {
  const model = {
    provider,
    id,
    wireId: string(entry.id) ?? id,
    options: merge(block.options, entry.options),
  };
  const named = string(fields(entry.provider).npm ?? block.npm);
  if (named) return routabilityOf({ ...model, package: named }).routable;
  // The host shows us no catalogue but OpenAI's, so for one of its providers our own table has to say.
  const family = recognise(model)?.family.name;
  return family !== undefined && providerById(provider)?.modelIds?.[family] !== undefined;
}

/**
 * Adds the variant to the host's own models, by the ids that each provider gives them. Added after the host has
 * listed its providers, the entries attach to the models that it has, and create none that it lacks.
 */
export function addToCatalogueModels(blocks: Record<string, unknown>): void {
  for (const { id: provider, modelIds } of PROVIDERS) {
    const block = fields(blocks[provider]);
    // With a package of the user's, the provider may speak another wire.
    if (!modelIds || provider === "openai" || block.npm !== undefined) continue;
    const ids = [
      ...GPT_MODELS.flatMap(({ id }) => modelIds.gpt?.(id) ?? []),
      ...CLAUDE_MODELS.flatMap(({ id }) => modelIds.claude?.(id) ?? []),
    ];
    blocks[provider] = { ...block, models: withVariantOn(block.models, ids) };
  }
}

function withVariantOn(models: unknown, ids: readonly string[]): Fields {
  return merge(models, Object.fromEntries(ids.map((id) => [id, { variants: JEV_VARIANT }])));
}
