import { type ModelName, parseName } from "../../../hosts/opencode/models/names.ts";
import { PLUGIN_ID } from "../../../hosts/opencode/names.ts";
import { array, type Fields, fields, isFields, string } from "../../../values.ts";
import { isThisPlugin, readListed } from "../opencode-config.ts";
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

export async function viewFromOpenCode2(ask: AskHost): Promise<HostView> {
  const get = async (path: string): Promise<unknown> => {
    const reply = await ask(`/api/${path}`);
    return isFields(reply) ? reply.data : reply;
  };
  const list = async (path: string): Promise<Fields[]> => array(await get(path)).map(fields);

  // First, because it waits for the plugins to load. Until then the other lists are incomplete.
  const listed = await list("model");
  const [providers, integrations] = [await list("provider"), await list("integration")];
  const logins = loginsOf(await list("credential"));
  const models = listed.map((model) => {
    const provider = fields(providers.find(({ id }) => id === model.providerID));
    return modelOf(
      model,
      provider,
      fields(integrations.find(({ id }) => id === provider.integrationID)),
      logins,
    );
  });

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
  const available = byKey(models);
  return {
    generation: 2,
    otherPlugins: active.map(({ id }) => `${id}`).filter((id) => id !== PLUGIN_ID),
    pluginOptions: active.some(({ id }) => id === PLUGIN_ID) ? (entries.at(-1)?.options ?? {}) : undefined,
    model:
      modelNameOf(configured) ??
      recentModels().find((each) => available.has(modelKey(each))) ??
      modelNameOf(await get("model/default")),
    agents: promptAgents((await list("agent")).map(agentOf)),
    models: available,
    logins,
  };
}

/** A model is named by a string, or by an object that has its id under `model` or `id`. */
export function modelNameOf(value: unknown): ModelName | undefined {
  if (typeof value === "string") return value ? parseName(value) : undefined;
  const { providerID, model, id, variant } = fields(value);
  return providerID
    ? { provider: `${providerID}`, id: `${model ?? id}`, variant: string(variant) }
    : undefined;
}

function agentOf({ id, model, request }: Fields): AgentView {
  const { body, settings } = fields(request);
  return { name: `${id}`, model: modelNameOf(model), options: { ...fields(settings), ...fields(body) } };
}

function loginsOf(credentials: readonly Fields[]): Fields {
  const active = credentials.filter((each) => each.active);
  return Object.fromEntries(
    active.map(({ integrationID, value }) => [
      integrationID,
      { type: fields(value).type, key: fields(value).key },
    ]),
  );
}

function modelOf(model: Fields, provider: Fields, integration: Fields, logins: Fields): ModelView {
  const options = { ...fields(provider.settings), ...fields(model.settings), ...fields(model.body) };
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
    ownOptions: { ...fields(model.settings), ...fields(model.body) },
    variants: Object.fromEntries(
      array(model.variants)
        .map(fields)
        .map(({ id, settings }) => [id, fields(settings)]),
    ),
    baseUrl: string(options.baseURL),
    apiKey: string(login || keyVariable ? connected : options.apiKey),
    keyVariable,
    headers: { ...fields(provider.headers), ...fields(model.headers) },
    refusesUpdates: fields(model.compatibility).supportsEffortUpdates === false,
  };
}
