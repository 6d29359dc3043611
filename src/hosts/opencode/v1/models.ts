import type { ProviderHook } from "@opencode-ai/plugin";
import { CLAUDE_MODELS, GPT_MODELS, gptModel } from "../../../catalogue/models.ts";
import { PROVIDERS, providerById } from "../../../catalogue/providers.ts";
import { EFFORTS, type Model } from "../../../routing/effort.ts";
import { type Fields, fields, merge, string } from "../../../values.ts";
import { type ModelDescription, recognise, routabilityOf } from "../models/routability.ts";
import { PROVIDER_ID, VARIANT } from "../names.ts";

export type ProviderModels = Awaited<ReturnType<NonNullable<ProviderHook["models"]>>>;
type ProviderModel = ProviderModels[string];

export function describeModel(
  model: Pick<ProviderModel, "providerID" | "id" | "api" | "options">,
  provider: { readonly options?: Fields },
): ModelDescription {
  return {
    provider: model.providerID,
    id: model.id,
    wireId: model.api.id,
    package: model.api.npm,
    options: { ...provider.options, ...model.options },
  };
}

/** A custom provider inherits nothing from an equal model id, so all that the host relies on is spelled out. */
function fromOurTable({ id, efforts }: Model): Fields {
  const known = GPT_MODELS.find((model) => model.id === id);
  const { input, output, cached, write } = known?.prices ?? {};
  return {
    name: known?.name,
    family: "gpt",
    reasoning: true,
    attachment: true,
    tool_call: true,
    temperature: false,
    modalities: { input: ["text", "image", "pdf"], output: ["text"] },
    limit: (known ?? GPT_MODELS[0])?.limit,
    cost: { input, output, cache_read: cached, cache_write: write },
    // The host asks for summaries only along with a variant's effort, and a routed step has no variant.
    options: { reasoningSummary: "auto" },
    // The host adds variants of its own guessing, `none` among them.
    variants: Object.fromEntries(
      EFFORTS.map((effort) => [
        effort,
        efforts.includes(effort) ? { reasoningEffort: effort } : { disabled: true },
      ]),
    ),
  };
}

function fromHostCatalogue({ name, family, release_date, limit, cost }: ProviderModel): Fields {
  const prices = {
    input: cost.input,
    output: cost.output,
    cache_read: cost.cache.read,
    cache_write: cost.cache.write,
  };
  // A ChatGPT login zeroes the catalogue's prices and lowers its limits, but it does not serve this provider.
  return { name, family, release_date, ...(cost.input > 0 && { limit, cost: prices }) };
}

/** The provider's models: our table, under the host's catalogue, the user's `openai` entries and their own. */
export function providerModels(
  catalogue: ProviderModels,
  overrides: Fields,
  routerEntries: Fields,
): Record<string, Fields> {
  // Entries such as `-fast` and `-pro` are modes of another id.
  const listed = Object.keys(catalogue).filter((id) => catalogue[id]?.api.id === id && gptModel(id));
  const added = Object.keys(overrides).filter((id) => !catalogue[id] && entryModel(id, overrides[id]));
  const ids = new Set([
    ...GPT_MODELS.map((model) => model.id),
    ...listed,
    ...added,
    ...Object.keys(routerEntries),
  ]);
  return Object.fromEntries(
    [...ids].map((id) => {
      const model = entryModel(id, merge(overrides[id], routerEntries[id]));
      const entry = model && catalogue[model.id];
      return [
        id,
        merge(
          model && fromOurTable(model),
          entry && fromHostCatalogue(entry),
          overrides[id],
          routerEntries[id],
        ),
      ];
    }),
  );
}

function entryModel(id: string, entry: unknown): Model | undefined {
  return gptModel(String(fields(entry).id ?? id));
}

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
