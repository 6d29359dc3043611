import type { Plugin } from "@opencode/plugin";
import { modelOf } from "../../../catalogue/models.ts";
import type { Settings } from "../../../settings/settings.ts";
import { type Fields, fields, string } from "../../../values.ts";
import { keysIn, sendsText } from "../config/provider-keys.ts";
import { AUTO_ID, type ModelName, nameOf, tierModel } from "../models/names.ts";
import { mayCheckHistory } from "../models/resolve-request.ts";
import { PROVIDER_ID, PROVIDER_NAME } from "../names.ts";
import {
  connect,
  detachedCopy,
  type HostModel,
  type ModelEditor,
  offerAuto,
  offerVariant,
  templatesFrom,
} from "./models.ts";

export const PACKAGE = "@opencode/ai/providers/openai/responses";

/** The host's providers and models, as the user has configured them. */
export interface HostCatalogue {
  /** Only the name, for a model that cannot matter to the router. */
  readonly model: (provider: string, id: string) => HostModel;
  /** Only if it is available, which for the host's own means that it has a credential. */
  readonly provider: (id: string) => Fields | undefined;
  /** The address that the user gave one of our models, as opposed to one inherited from OpenAI. */
  readonly configuredUrl: (id: string) => unknown;
  /** The keys in the settings of every provider and model, if any text goes to a classifier. */
  readonly keys: () => readonly string[];
  /** Resolves once the user's own model entries are in view. */
  readonly ready: () => Promise<void>;
}

/** The key that `opencode auth login` stored for our provider. */
export async function storedKey({ integration }: Plugin.Context): Promise<string | undefined> {
  try {
    const connection = await integration.connection.active(PROVIDER_ID);
    return string(fields(connection && (await integration.connection.resolve(connection))).key);
  } catch {
    return undefined;
  }
}

function mayMatter({ providerID, id, modelID = id, package: name = "" }: HostModel): boolean {
  return (
    providerID === PROVIDER_ID ||
    Boolean(modelOf(modelID) ?? modelOf(id)) ||
    mayCheckHistory({ package: name })
  );
}

/** Read while the host rebuilds its catalogue, since asking it for the list later copies every model. */
function keysOf(editor: ModelEditor, models: readonly HostModel[]): string[] {
  const providers = editor.provider.list().map(({ provider }) => provider);
  const found = [...providers, ...models].flatMap(({ settings, headers, body, variants }) =>
    keysIn([settings, headers, body, variants]),
  );
  return [...new Set(found)];
}

/** Adds the `jev-router` provider and the `jev` variant. `settings` is absent when they are in error. */
export async function register(
  context: Plugin.Context,
  settings: Settings | undefined,
): Promise<HostCatalogue> {
  const custom = settings?.upstreamBaseURL;
  const keyGiven = settings?.upstreamApiKey !== undefined || (await storedKey(context)) !== undefined;
  const hostsDefault = await context.model.default().then(
    ({ data }) => nameOf(data),
    () => undefined,
  );
  let templates = new Map<string, HostModel>();
  let configuredUrls = new Map<string, unknown>();
  let models = new Map<string, HostModel>();
  let providers = new Map<string, Fields>();
  let keys: readonly string[] = [];

  await context.provider.transform((editor) => {
    templates = templatesFrom([...(editor.get("openai")?.models.values() ?? [])] as unknown as HostModel[]);
    const info = {
      id: PROVIDER_ID,
      name: PROVIDER_NAME,
      activation: "enabled",
      package: PACKAGE,
      // The integration lends its key or login to whatever address the provider has.
      ...(custom ? { settings: { baseURL: custom } } : { integrationID: "openai" }),
    };
    editor.add({ info, models: [...templates.values()].map(detachedCopy) } as never);
  });

  function editModels(given: unknown): void {
    const editor = given as ModelEditor;
    configuredUrls = connect(editor, templates, keyGiven);
    const alias = offerAuto(editor, tierModel("medium", settings?.auto.models.medium, false));
    if (alias) configuredUrls.set(AUTO_ID, configuredUrls.get(alias));
    keepDefaultModel(editor, hostsDefault);
    const all = editor.list();
    if (settings && sendsText(settings)) keys = keysOf(editor, all);
    // A gateway lists hundreds of models, of which few can matter to the router.
    const listed = all.filter(mayMatter);
    offerVariant(editor, listed);
    models = new Map(listed.map((model) => [`${model.providerID}/${model.id}`, detachedCopy(model)]));
    providers = new Map(listed.map(({ providerID: id }) => [id, fields(editor.provider.get(id)?.provider)]));
  }

  // The user's own model entries are applied by a transform that the host adds after `setup`. Ours has to be
  // there from the start for the picker, and moves behind that one to see what the user wrote.
  const early = await context.model.transform(editModels);
  async function moveBehind(): Promise<void> {
    await context.model.transform(editModels);
    await early.dispose();
    await context.model.list();
  }
  let moved: Promise<void> | undefined;
  const ready = (): Promise<void> => {
    // Every request waits for this, on any provider, so its failure must not become theirs.
    moved ??= moveBehind().catch(() => {});
    return moved;
  };
  await context.session.hook("prompt", ready);

  return {
    model: (provider, id) => models.get(`${provider}/${id}`) ?? { id, providerID: provider, variants: [] },
    provider: (id) => providers.get(id),
    configuredUrl: (id) => configuredUrls.get(id),
    keys: () => keys,
    ready,
  };
}

/** Before that of a model which has no date, whose own is 0. */
const OLDEST = -1;

/** Keeps our models from changing the host's choice where the user has set no `model`. `before` is that choice without them. */
function keepDefaultModel(editor: ModelEditor, before: ModelName | undefined): void {
  // The host takes the newest model of any provider.
  for (const { id } of editor.list(PROVIDER_ID))
    editor.update(PROVIDER_ID, id, (model) => Object.assign(model, { time: { released: OLDEST } }));

  // But while it has only its own free models it has a favourite, which it drops once ours are listed.
  if (before?.provider !== "opencode" || editor.default.get()) return;
  const others = editor.list().filter(({ providerID, enabled }) => enabled && providerID !== PROVIDER_ID);
  if (others.every(isFree)) editor.default.set(before.provider, before.id);
}

function isFree({ providerID, cost }: HostModel): boolean {
  return providerID === "opencode" && ![cost].flat().some((tier) => fields(tier).input);
}
