import type { Hooks, PluginOptions } from "@opencode-ai/plugin";
import { type Fields, fields, merge } from "../../../values.ts";
import type { Fetch } from "../../fetch/transport.ts";
import { AUTO_ID, AUTO_NAME, DEFAULT_MODELS, tierModel } from "../models/names.ts";
import { PROVIDER_ID } from "../names.ts";
import type { HostState } from "./host.ts";
import {
  addToCatalogueModels,
  addToConfiguredModels,
  type ProviderModels,
  providerModels,
  withVariants,
} from "./models.ts";
import { modelEntries, providerBlock } from "./provider.ts";

/** The plugin loads twice if two files list it. By this the later takes over, with the user's own block. */
const RETIRE: unique symbol = Symbol.for("opencode-jev-router.retire");

/** The hooks that put our provider and variant in the picker, and note what the user has set up. */
export function configHooks(
  state: HostState,
  options: PluginOptions,
  fetch: Fetch,
): Pick<Hooks, "config" | "provider" | "auth"> {
  let block: Record<string, unknown> | undefined;
  let listed = false;

  function retire(): Fields {
    state.retired = true;
    return state.routerBlock;
  }

  /** For the moment at which the host has listed the configured providers, and has yet to build them. */
  function afterListing(): void {
    if (listed || !block) return;
    listed = true;
    const providers: Record<string, unknown> = state.providers();
    const configured = Object.keys(providers).filter(
      (id) => id !== PROVIDER_ID || Object.keys(state.routerBlock).length > 0,
    );
    // A plugin gets one `provider` hook, so other providers' variants go through the configuration.
    addToCatalogueModels(providers);
    listOnly(providers, configured);
  }

  function describeModels(catalogue: ProviderModels): void {
    const custom = options.upstreamBaseURL ?? fields(state.routerBlock.options).baseURL;
    const overrides = custom ? {} : modelEntries(state.openai);
    const models = providerModels(catalogue, overrides, modelEntries(state.routerBlock));
    const medium = tierModel("medium", fields(fields(options.auto).models).medium, false);
    // The host shows us no other provider's catalogue, so a model there is taken on trust.
    const known = { [PROVIDER_ID]: models, openai: { ...catalogue, ...modelEntries(state.openai) } }[
      medium.provider
    ];
    const alias = medium.id in models ? medium.id : DEFAULT_MODELS.medium;
    const auto = merge(
      { id: alias },
      models[alias],
      { name: AUTO_NAME },
      modelEntries(state.routerBlock)[AUTO_ID],
    );
    const { [AUTO_ID]: _, ...others } = models;
    if (block) block.models = !known || medium.id in known ? { ...others, [AUTO_ID]: auto } : others;
  }

  return {
    async config(config) {
      if (block && config.provider?.[PROVIDER_ID] === block) return;
      // A copy, since the host may share the global configuration's object between projects.
      config.provider = { ...config.provider };
      // Read afresh, since a later plugin may replace the object in turn.
      state.providers = () => fields(config.provider);
      const given = fields(config.provider[PROVIDER_ID]);
      const earlier = fields(given.options).fetch as Partial<Record<typeof RETIRE, () => Fields>> | undefined;
      state.routerBlock = earlier?.[RETIRE]?.() ?? given;
      state.openai = { ...config.provider.openai };
      block = providerBlock(state.routerBlock, Object.assign(fetch, { [RETIRE]: retire }));
      listed = false;
      describeModels({});
      config.provider[PROVIDER_ID] = block;
      addToConfiguredModels(config.provider);
    },
    // The one hook that sees the host's catalogue before the configured providers are read.
    provider: {
      // With `openai` disabled the host skips `models`, but it always reads the id, just before.
      get id() {
        afterListing();
        return "openai";
      },
      async models({ models }, { auth }) {
        state.openaiLogin = fields(auth);
        describeModels(models);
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
