import type { Hooks, PluginOptions } from "@opencode-ai/plugin";
import { type Fields, fields, merge } from "../../../values.ts";
import type { Fetch } from "../../fetch/transport.ts";
import { AUTO_ID, AUTO_NAME, DEFAULT_MODELS, tierModel } from "../model-names.ts";
import { PROVIDER_ID } from "../names.ts";
import type { HostState } from "./host-state.ts";
import { type ProviderModels, providerModels } from "./models.ts";
import { modelEntries, providerBlock } from "./provider.ts";
import { addToCatalogueModels, addToConfiguredModels, withVariants } from "./variants.ts";

/** The plugin loads twice if two files list it. By this the later takes over, with the user's own block. */
const RETIRE: unique symbol = Symbol.for("opencode-jev-router.retire");

/** The hooks that put our provider and variant in the picker, and note what the user has set up. */
export function configHooks(
  state: HostState,
  options: PluginOptions,
  fetch: Fetch,
): Pick<Hooks, "config" | "provider" | "auth"> {
  let providers: Record<string, unknown> = {};
  let block: Record<string, unknown> | undefined;

  function retire(): Fields {
    state.retired = true;
    return state.own;
  }

  function describeModels(catalogue: ProviderModels): void {
    const custom = options.upstreamBaseURL ?? fields(state.own.options).baseURL;
    const overrides = custom ? {} : modelEntries(state.openai);
    const models = providerModels(catalogue, overrides, modelEntries(state.own));
    const medium = tierModel("medium", fields(fields(options.auto).models).medium, false);
    // The host shows us no other provider's catalogue, so a model there is taken on trust.
    const known = { [PROVIDER_ID]: models, openai: { ...catalogue, ...modelEntries(state.openai) } }[
      medium.provider
    ];
    const alias = medium.id in models ? medium.id : DEFAULT_MODELS.medium;
    const auto = merge({ id: alias }, models[alias], { name: AUTO_NAME }, modelEntries(state.own)[AUTO_ID]);
    const { [AUTO_ID]: _, ...others } = models;
    if (block) block.models = !known || medium.id in known ? { ...others, [AUTO_ID]: auto } : others;
  }

  return {
    async config(config) {
      if (block && config.provider?.[PROVIDER_ID] === block) return;
      // A copy, since the host may share the global configuration's object between projects.
      config.provider = { ...config.provider };
      providers = config.provider;
      const given = fields(config.provider[PROVIDER_ID]);
      const earlier = fields(given.options).fetch as Partial<Record<typeof RETIRE, () => Fields>> | undefined;
      state.own = earlier?.[RETIRE]?.() ?? given;
      state.openai = { ...config.provider.openai };
      block = providerBlock(state.own, Object.assign(fetch, { [RETIRE]: retire }));
      describeModels({});
      config.provider[PROVIDER_ID] = block;
      addToConfiguredModels(config.provider);
    },
    // The one hook that sees the host's catalogue before the configured providers are read.
    provider: {
      id: "openai",
      async models({ models }, { auth }) {
        state.openaiLogin = fields(auth);
        describeModels(models);
        // A plugin gets one such hook, so other providers' variants go through the configuration.
        const configured = Object.keys(providers).filter(
          (id) => id !== PROVIDER_ID || Object.keys(state.own).length > 0,
        );
        addToCatalogueModels(providers);
        listOnly(providers, configured);
        return withVariants(models);
      },
    },
    auth: {
      provider: PROVIDER_ID,
      methods: [{ type: "api", label: "Upstream API key" }],
      async loader(stored) {
        state.storedKey = () => stored().then((auth) => (auth?.type === "api" ? auth.key : undefined));
        return {};
      },
    },
  };
}

/**
 * With no model set, the host takes its default from the providers that the configuration lists. So the blocks
 * that we add are hidden from that list. From here on, the host only looks them up by name.
 */
function listOnly(providers: object, ids: readonly string[]): void {
  for (const id of Object.keys(providers))
    if (!ids.includes(id)) Object.defineProperty(providers, id, { enumerable: false });
}
