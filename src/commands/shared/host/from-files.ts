import { GPT_MODELS } from "../../../catalogue/models.ts";
import { AUTO_ID, type ModelName } from "../../../hosts/opencode/models/names.ts";
import { PROVIDER_ID } from "../../../hosts/opencode/names.ts";
import { storedLogins } from "../../../hosts/opencode/v1/stored-logins.ts";
import { EFFORTS } from "../../../routing/effort.ts";
import { array, type Fields, fields, merge, string } from "../../../values.ts";
import {
  type ConfigFile,
  expandReferences,
  type Generation,
  isOurs,
  isReadBy,
  loadedPlugins,
} from "../opencode-config.ts";
import { modelNameOf } from "./from-opencode-2.ts";
import { recentModels } from "./saved-state.ts";
import { type AgentView, type HostView, type ModelView, promptAgents } from "./view.ts";

/** The packages that can be known without the host's catalogue. */
const PACKAGES: Fields = {
  [PROVIDER_ID]: "@ai-sdk/openai",
  openai: "@ai-sdk/openai",
  anthropic: "@ai-sdk/anthropic",
};

/** The files as one configuration, under OpenCode 1's names. */
export function mergeFiles(files: readonly ConfigFile[]): Fields {
  return merge(
    ...files.map(({ path, config }) => {
      const { providers, agents, ...rest } = expandReferences(config, path, process.env);
      return merge(rest, { provider: providers, agent: agents });
    }),
  );
}

/** As much as the files alone can tell. It lacks the host's catalogue, and agents that are written in Markdown. */
export function viewFromFiles(given: readonly ConfigFile[], generation: Generation | undefined): HostView {
  const files = given.filter((file) => isReadBy(generation, file));
  const config = mergeFiles(files);
  const plugins = loadedPlugins(files, generation);
  const entry = plugins.findLast(isOurs);
  const agents = merge(
    { [string(config.default_agent) ?? "build"]: {} },
    { build: {}, plan: {} },
    config.agent,
  );
  const enabled = Object.entries(agents).filter(([, agent]) => !fields(agent).disable);
  return {
    generation,
    otherPlugins: plugins.filter((each) => !isOurs(each)).map(({ spec }) => spec),
    pluginOptions: entry && expandReferences(entry.options, entry.file, process.env),
    model: modelNameOf(config.model) ?? recentModels()[0],
    agents: promptAgents(enabled.map(([name, agent]) => agentOf(name, fields(agent)))),
    models: undefined,
    logins: storedLogins(),
  };
}

function agentOf(name: string, agent: Fields): AgentView {
  const model = modelNameOf(agent.model);
  return {
    name,
    model: model && { ...model, variant: model.variant ?? string(agent.variant) },
    options: merge(agent, agent.options, fields(agent.request).body),
  };
}

/** The setting that takes a model out of the picker, if one does. */
export function excludedBy(config: Fields, { provider, id }: ModelName): string | undefined {
  const { whitelist, blacklist } = fields(fields(config.provider)[provider]);
  if (config.enabled_providers && !array(config.enabled_providers).includes(provider))
    return "enabled_providers";
  if (array(config.disabled_providers).includes(provider)) return "disabled_providers";
  if (whitelist && !array(whitelist).includes(id)) return `provider.${provider}.whitelist`;
  return array(blacklist).includes(id) ? `provider.${provider}.blacklist` : undefined;
}

/** The ids of the `jev-router` provider. With its catalogue, the host may add newer ones. */
export function ownModelIds(config: Fields): string[] {
  const added = Object.keys(fields(fields(fields(config.provider)[PROVIDER_ID]).models));
  return [...GPT_MODELS.map(({ id }) => id), AUTO_ID, ...added];
}

/** A model as the configuration describes it. Yields nothing if only the host knows its package. */
export function modelFromConfig(config: Fields, { provider, id }: ModelName): ModelView | undefined {
  const block = fields(fields(config.provider)[provider]);
  const entry = fields(fields(block.models)[id]);
  const name = string(
    fields(entry.provider).npm ?? entry.package ?? block.npm ?? block.package ?? PACKAGES[provider],
  );
  if (name === undefined) return undefined;
  const ownOptions = merge(entry.options, entry.settings, entry.body);
  const options = merge(block.options, block.settings, ownOptions);
  const efforts = Object.fromEntries(EFFORTS.map((effort) => [effort, { effort }]));
  return {
    provider,
    id,
    wireId: string(entry.id ?? entry.modelID) ?? id,
    package: name,
    options,
    ownOptions,
    variants: { ...efforts, ...fields(entry.variants) },
    baseUrl: string(options.baseURL),
    apiKey: string(options.apiKey),
    headers: merge(options.headers, block.headers, entry.headers),
  };
}
