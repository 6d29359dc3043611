import type { ProviderHook } from "@opencode-ai/plugin";
import { GPT_MODELS, gptModel } from "../../../catalogue/models.ts";
import { EFFORTS } from "../../../routing/effort.ts";
import type { Model } from "../../../routing/model.ts";
import { type Fields, fields, merge } from "../../../values.ts";
import type { ModelDescription } from "../routability.ts";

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
