import { type ModelName, parseName } from "../../../hosts/opencode/models/names.ts";
import { PROVIDER_ID } from "../../../hosts/opencode/names.ts";
import { PLACEHOLDER_KEY } from "../../../hosts/opencode/v1/provider.ts";
import { storedLogins } from "../../../hosts/opencode/v1/stored-logins.ts";
import { array, type Fields, fields, string } from "../../../values.ts";
import {
  expandReferences,
  isThisPlugin,
  loadedPlugins,
  type PluginEntry,
  pluginFolder,
  readConfigFiles,
  readListed,
} from "../opencode-config.ts";
import { recentModels } from "./saved-state.ts";
import {
  type AgentView,
  type AskHost,
  byKey,
  type HostView,
  type ModelView,
  modelKey,
  promptAgents,
} from "./view.ts";

export async function viewFromOpenCode1(ask: AskHost): Promise<HostView> {
  // Listing the providers runs plugin hooks that change the configuration, and ours then hides its own block.
  const ownBlock = fields(fields(fields(await ask("/config")).provider)[PROVIDER_ID]);
  const catalogue = fields(await ask("/config/providers"));
  const config = fields(await ask("/config"));
  const logins = storedLogins();
  const models = byKey(array(catalogue.providers).flatMap((each) => modelsOf(fields(each), logins)));
  const plugins = pluginsIn(config);
  const ours = plugins.filter(({ spec }) => isThisPlugin(spec, ""));
  // The host reports no failure to load a plugin, so we look for what ours leaves behind.
  const loaded = fields(ownBlock.options).apiKey === PLACEHOLDER_KEY;
  const configured = string(config.model);
  return {
    generation: 1,
    otherPlugins: plugins.filter((each) => !ours.includes(each)).map(({ spec }) => spec),
    pluginOptions: loaded ? (ours.at(-1)?.options ?? {}) : undefined,
    model: configured
      ? parseName(configured)
      : (recentModels().find((each) => models.has(modelKey(each))) ?? firstModel(config, catalogue)),
    agents: promptAgents(array(await ask("/agent")).map((each) => agentOf(fields(each)))),
    models,
    logins,
  };
}

/** After a later file's `"plugin": []` the host reports none, and yet loads those of the earlier files. */
function pluginsIn(config: Fields): Pick<PluginEntry, "spec" | "options">[] {
  const reported = array(config.plugin).map((entry) => ({ ...readListed(entry), file: "" }));
  const written = (): PluginEntry[] =>
    loadedPlugins(readConfigFiles(), 1).map((entry) => expandReferences(entry, entry.file, process.env));
  // The host turns a path into a URL, and a folder with no manifest into its index file.
  return (reported.length > 0 ? reported : written()).map(({ spec, options, file }) => ({
    spec: pluginFolder(spec, file)?.replace(/[/\\]index\.\w+$/, "") ?? spec,
    options,
  }));
}

/** With nothing configured or picked, the host takes its first provider, of those configured if any are. */
function firstModel(config: Fields, catalogue: Fields): ModelName | undefined {
  const configured = Object.keys(fields(config.provider));
  const [provider, id] =
    Object.entries(fields(catalogue.default)).find(
      ([each]) => configured.length === 0 || configured.includes(each),
    ) ?? [];
  return provider === undefined ? undefined : { provider, id: `${id}` };
}

function agentOf({ name, model, variant, options }: Fields): AgentView {
  const { providerID, modelID } = fields(model);
  return {
    name: `${name}`,
    // The host ignores the variant of an agent that names no model.
    model: model ? { provider: `${providerID}`, id: `${modelID}`, variant: string(variant) } : undefined,
    options: fields(options),
  };
}

function modelsOf(provider: Fields, logins: Fields): ModelView[] {
  const shared = fields(provider.options);
  const usesToken = fields(logins[`${provider.id}`]).type === "oauth";
  return Object.entries(fields(provider.models)).map(([id, entry]) => {
    const { api, options, variants, headers } = fields(entry);
    return {
      provider: `${provider.id}`,
      id,
      wireId: string(fields(api).id) ?? id,
      package: `${fields(api).npm}`,
      options: { ...shared, ...fields(options) },
      ownOptions: fields(options),
      variants: fields(variants),
      baseUrl: string(shared.baseURL) || string(fields(api).url) || undefined,
      apiKey: usesToken ? undefined : string(shared.apiKey ?? provider.key),
      keyVariable: array(provider.env)
        .map(String)
        .find((name) => process.env[name]),
      headers: { ...fields(shared.headers), ...fields(headers) },
    };
  });
}
