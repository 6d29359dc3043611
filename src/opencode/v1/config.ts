import type { Hooks, PluginOptions } from "@opencode-ai/plugin";
import { fields } from "../../wires/values.ts";
import { PROVIDER_ID } from "../names.ts";
import { addVariants, type Catalogue, providerModels, withVariants } from "./models.ts";
import { type Fetch, ownModels, providerBlock } from "./provider.ts";
import type { HostState } from "./upstream.ts";

/** The hooks that put our provider and variant in the picker, and note what the user has set up. */
export function configHooks(
  state: HostState,
  options: PluginOptions,
  fetch: Fetch,
): Pick<Hooks, "config" | "provider" | "auth"> {
  let block: Record<string, unknown> | undefined;

  function describeModels(catalogue: Catalogue): void {
    const custom = options.upstreamBaseURL ?? fields(state.own.options).baseURL;
    const overrides = custom ? {} : ownModels(state.openai);
    if (block) block.models = providerModels(catalogue, overrides, ownModels(state.own));
  }

  return {
    async config(config) {
      config.provider ??= {};
      if (block && config.provider[PROVIDER_ID] === block) return;
      state.own = fields(config.provider[PROVIDER_ID]);
      state.openai = { ...config.provider.openai };
      block = providerBlock(state.own, fetch);
      describeModels({});
      config.provider[PROVIDER_ID] = block;
      // In place, since another plugin may hold the block.
      if (config.provider.openai?.models)
        Object.assign(config.provider.openai, { models: addVariants(state.openai).models });
    },
    // The one hook that sees the host's catalogue before the configured providers are read.
    provider: {
      id: "openai",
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
