import { homedir } from "node:os";
import { join } from "node:path";
import { UserFacingError } from "../../errors.ts";
import { type Generation, isThisPlugin, readListed } from "../../hosts/opencode/config/files.ts";
import { type ModelName, nameOf, parseName } from "../../hosts/opencode/models/names.ts";
import type { ModelDescription } from "../../hosts/opencode/models/routability.ts";
import { PLUGIN_ID, PROVIDER_ID } from "../../hosts/opencode/names.ts";
import { PLACEHOLDER_KEY } from "../../hosts/opencode/v1/provider.ts";
import { storedLogins } from "../../hosts/opencode/v1/stored-logins.ts";
import { readText } from "../../settings/files.ts";
import { array, type Fields, fields, isFields, merge, parseFields, string } from "../../values.ts";
import { type AskHost, withPrivateServer } from "./opencode-server.ts";
import { programOutput } from "./system.ts";

/** What OpenCode makes of the user's set-up in the working folder. It holds keys, so never print it whole. */
export interface HostView {
  readonly generation: Generation;
  /** The plugins that it loads, apart from this one. */
  readonly otherPlugins: readonly string[];
  readonly hasPlugin: boolean;
  /** Absent if it reports no entry, as OpenCode 1 does after a later file's `"plugin": []`. */
  readonly pluginOptions: Fields | undefined;
  /** The configured default model, else the one that OpenCode would pick. */
  readonly model: ModelName | undefined;
  /** The agent that takes a new prompt comes first. */
  readonly agents: readonly AgentView[];
  /** The models that can be picked, by `provider/id`. */
  readonly models: ReadonlyMap<string, ModelView>;
  /** What `opencode auth login` stored, by provider, each with a `type` and perhaps a `key`. */
  readonly logins: Fields;
}

export interface AgentView {
  readonly name: string;
  readonly model: ModelName | undefined;
  readonly options: Fields;
}

export interface ModelView extends ModelDescription {
  /** The options of each variant, by its name. */
  readonly variants: Fields;
  /** Those of its options that can set an effort. */
  readonly ownOptions: Fields;
  readonly baseUrl?: string | undefined;
  /** Absent under a login whose token only the host can use. */
  readonly apiKey?: string | undefined;
  /** The variable that its provider's key comes from. */
  readonly keyVariable?: string | undefined;
  readonly headers?: Fields;
  /** OpenCode 2 says so for its login "Sign in with ChatGPT". */
  readonly refusesUpdates?: boolean;
}

const OLDEST_HOST = "1.18.29";
/** These only write titles and summaries, which are never routed. */
const SIDE_AGENTS: ReadonlySet<string> = new Set(["title", "summary", "compaction"]);

/** The version of an OpenCode program, if it runs. */
export async function hostVersion(program = "opencode"): Promise<string | undefined> {
  const printed = await programOutput(program, ["--version"]);
  return /\d+\.\d+\.\d+/.exec(printed ?? "")?.[0];
}

/** Development builds call themselves 0.0.0, and could be either. */
export function generationOf(version: string | undefined): Generation | undefined {
  if (version === undefined || version === "0.0.0") return undefined;
  return Number.parseInt(version, 10) < 2 ? 1 : 2;
}

/**
 * Asks OpenCode how it sees the set-up. No model is called. Yields an error if it could not, with the code
 * `old_host` or `host_failed` if OpenCode is of no use here.
 */
export async function askOpenCode(
  version: string | undefined,
  program = "opencode",
): Promise<HostView | UserFacingError> {
  const generation = generationOf(version);
  if (!version) return new UserFacingError("no_host", "No opencode is on PATH.");
  if (!generation) return new UserFacingError("no_host", "A development build of OpenCode cannot be asked.");
  if (version.localeCompare(OLDEST_HOST, "en", { numeric: true }) < 0)
    return new UserFacingError(
      "old_host",
      `OpenCode ${version} is too old. Run "opencode upgrade" to get ${OLDEST_HOST} or later.`,
    );
  try {
    const view = await withPrivateServer(program, generation, generation === 1 ? askOpenCode1 : askOpenCode2);
    return { ...view, agents: view.agents.filter(({ name }) => !SIDE_AGENTS.has(name)) };
  } catch (error) {
    if (!(error instanceof UserFacingError)) throw error;
    const what = error.code === "host_failed" ? "does not start here" : "could not be asked";
    return new UserFacingError(error.code, `OpenCode ${version} ${what} (${error.message}).`);
  }
}

export function modelKey({ provider, id }: ModelName): string {
  return `${provider}/${id}`;
}

function byKey(models: readonly ModelView[]): Map<string, ModelView> {
  return new Map(models.map((model) => [modelKey(model), model]));
}

/** One of the files in which OpenCode notes things for itself. Like OpenCode, we take a damaged one as empty. */
export function readState(name: string): Fields {
  const folder = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return parseFields(readText(join(folder, "opencode", name))) ?? {};
}

/** The model last picked in the terminal UI, of those that there still are. */
function recentModel(models: HostView["models"]): ModelName | undefined {
  return array(readState("model.json").recent)
    .map(nameOf)
    .find((each) => models.has(modelKey(each)));
}

async function askOpenCode1(ask: AskHost): Promise<HostView> {
  // Listing the providers runs plugin hooks that change the configuration, and ours then hides its own block.
  const ownBlock = fields(fields(fields(await ask("/config")).provider)[PROVIDER_ID]);
  const catalogue = fields(await ask("/config/providers"));
  const config = fields(await ask("/config"));
  const logins = storedLogins();
  const models = byKey(array(catalogue.providers).flatMap((each) => modelsOfOpenCode1(fields(each), logins)));
  const plugins = array(config.plugin).map(readListed);
  const ours = plugins.filter(({ spec }) => isThisPlugin(spec, ""));
  const configured = string(config.model);
  return {
    generation: 1,
    otherPlugins: plugins.filter((each) => !ours.includes(each)).map(({ spec }) => spec),
    // The host reports no failure to load a plugin, so we look for what ours leaves behind.
    hasPlugin: fields(ownBlock.options).apiKey === PLACEHOLDER_KEY,
    pluginOptions: ours.at(-1)?.options,
    model: configured ? parseName(configured) : (recentModel(models) ?? firstModel(config, catalogue)),
    agents: array(await ask("/agent"))
      .map(fields)
      .map(({ name, model, variant, options }) => ({
        name: `${name}`,
        // The host ignores the variant of an agent that names no model.
        model: model ? nameOf({ ...fields(model), variant }) : undefined,
        options: fields(options),
      })),
    models,
    logins,
  };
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

function modelsOfOpenCode1(provider: Fields, logins: Fields): ModelView[] {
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

async function askOpenCode2(ask: AskHost): Promise<HostView> {
  const get = async (path: string): Promise<unknown> => {
    const reply = await ask(`/api/${path}`);
    return isFields(reply) ? reply.data : reply;
  };
  const list = async (path: string): Promise<Fields[]> => array(await get(path)).map(fields);

  // First, because it waits for the plugins to load. Until then the other lists are incomplete.
  const listed = await list("model");
  const [providers, integrations] = [await list("provider"), await list("integration")];
  const credentials = (await list("credential")).filter(({ active }) => active);
  const logins = Object.fromEntries(credentials.map(({ integrationID, value }) => [integrationID, value]));
  const models = byKey(
    listed.map((model) => {
      const provider = fields(providers.find(({ id }) => id === model.providerID));
      const integration = fields(integrations.find(({ id }) => id === provider.integrationID));
      return modelOfOpenCode2(model, provider, integration, logins);
    }),
  );

  const documents = await list("config");
  const entries = documents.flatMap(({ path, info }) =>
    array(fields(info).plugins)
      .map(readListed)
      .filter(({ spec }) => isThisPlugin(spec, string(path) ?? "")),
  );
  const active = (await list("plugin")).filter(
    ({ source, state }) => fields(source).type !== "builtin" && fields(state).status !== "failed",
  );
  const configured = documents.map(({ info }) => fields(info).model).findLast(Boolean);
  return {
    generation: 2,
    otherPlugins: active.map(({ id }) => `${id}`).filter((id) => id !== PLUGIN_ID),
    hasPlugin: active.some(({ id }) => id === PLUGIN_ID),
    pluginOptions: entries.at(-1)?.options,
    model: modelNameOf(configured) ?? recentModel(models) ?? modelNameOf(await get("model/default")),
    agents: (await list("agent")).map(({ id, model, request }) => ({
      name: `${id}`,
      model: modelNameOf(model),
      options: merge(fields(request).settings, fields(request).body),
    })),
    models,
    logins,
  };
}

/** A model is named by a string, or by an object that has its id under `model` or `id`. */
function modelNameOf(value: unknown): ModelName | undefined {
  if (typeof value === "string") return value ? parseName(value) : undefined;
  const { providerID, model, id, variant } = fields(value);
  return providerID
    ? { provider: `${providerID}`, id: `${model ?? id}`, variant: string(variant) }
    : undefined;
}

function modelOfOpenCode2(model: Fields, provider: Fields, integration: Fields, logins: Fields): ModelView {
  const options = merge(provider.settings, model.settings, model.body);
  const login = logins[`${integration.id}`];
  const keyVariable = string(
    array(integration.connections)
      .map(fields)
      .find(({ type }) => type === "env")?.name,
  );
  const connected = login ? fields(login).key : keyVariable && process.env[keyVariable];
  return {
    provider: `${model.providerID}`,
    id: `${model.id}`,
    wireId: `${model.modelID ?? model.id}`,
    package: `${model.package ?? provider.package}`,
    options,
    ownOptions: merge(model.settings, model.body),
    variants: Object.fromEntries(
      array(model.variants)
        .map(fields)
        .map(({ id, settings }) => [id, fields(settings)]),
    ),
    baseUrl: string(options.baseURL),
    apiKey: string(login || keyVariable ? connected : options.apiKey),
    keyVariable,
    headers: merge(provider.headers, model.headers),
    refusesUpdates: fields(model.compatibility).supportsEffortUpdates === false,
  };
}
