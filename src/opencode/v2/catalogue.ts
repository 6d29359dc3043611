import { isDeepStrictEqual } from "node:util";
import type { Plugin } from "@opencode/plugin";
import { GPT_MODELS, type KnownModel } from "../../routing/models.ts";
import type { Settings } from "../../settings/settings.ts";
import { type Fields, fields, string } from "../../values.ts";
import { AUTO_ID, AUTO_NAME, DEFAULT_MODELS, tierModel } from "../auto/names.ts";
import { OPENAI_URL, PROVIDER_ID, PROVIDER_NAME, VARIANT } from "../names.ts";
import { OFFERS, OPENAI } from "../variant.ts";

type ModelEditor = Parameters<Parameters<Plugin.Context["model"]["transform"]>[0]>[0];

export const PACKAGE = "@opencode/ai/providers/openai/responses";

/** The fields of the host's model that we read or set. Its own type is made of branded strings. */
export interface Listed {
  id: string;
  modelID?: string;
  providerID: string;
  package?: string;
  variants: { id: string; settings?: Fields }[];
  settings?: Fields;
  body?: Fields;
  compatibility?: Fields;
  [other: string]: unknown;
}

/** The host's providers and models, as the user has configured them. */
export interface Catalogue {
  readonly model: (provider: string, id: string) => Listed | undefined;
  /** Only if it is available, which for the host's own means that it has a credential. */
  readonly provider: (id: string) => Fields | undefined;
  /** The address that the user gave one of our models, as opposed to one inherited from OpenAI. */
  readonly ownUrl: (id: string) => unknown;
  /** Resolves once the user's own model entries are in view. */
  readonly complete: () => Promise<void>;
}

const INHERITED = ["name", "limit", "cost", "capabilities", "body", "compatibility", "variants"] as const;

const isRoutable = (model: Listed): boolean =>
  OFFERS.get(model.providerID)?.model(model.modelID ?? model.id) !== undefined &&
  fields(model.body?.reasoning).mode !== "pro";

function fromTable({ id, name, efforts, limit, prices }: KnownModel): Listed {
  return {
    id,
    modelID: id,
    providerID: PROVIDER_ID,
    type: "chat",
    name,
    capabilities: { tools: true, input: ["text", "image", "pdf"], output: ["text"], temperature: false },
    variants: efforts.map((effort) => ({ id: effort, settings: { reasoningEffort: effort } })),
    time: { released: 0 },
    cost: [
      { input: prices.input, output: prices.output, cache: { read: prices.cached, write: prices.write } },
    ],
    status: "active",
    enabled: true,
    limit,
  };
}

/** Gives `model` the endpoint and overrides of the user's OpenAI, wherever the user's own block is silent. */
function inherit(
  model: Listed,
  template: Listed | undefined,
  source: Listed | undefined,
  catalogue: Catalogue,
): void {
  const [own, openai] = [catalogue.provider(PROVIDER_ID), catalogue.provider("openai")];
  for (const name of INHERITED) {
    if (source?.[name] !== undefined && isDeepStrictEqual(model[name], template?.[name]))
      Object.assign(model, { [name]: source[name] });
  }
  model.settings = {
    ...fields(openai?.settings),
    ...source?.settings,
    ...fields(own?.settings),
    ...model.settings,
  };
  model.headers = { ...fields(openai?.headers), ...fields(source?.headers), ...fields(model.headers) };
}

function apiUrl(catalogue: Catalogue): string {
  const configured = string(fields(catalogue.provider("openai")?.settings).baseURL) ?? OPENAI_URL;
  return URL.parse(configured)?.hostname === "chatgpt.com" ? OPENAI_URL : configured;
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

/** Adds the `jev-router` provider and the `jev` variant. `settings` is absent when they are in error. */
export async function register(context: Plugin.Context, settings: Settings | undefined): Promise<Catalogue> {
  const custom = settings?.upstreamBaseURL;
  const keyGiven = settings?.upstreamApiKey !== undefined || (await storedKey(context)) !== undefined;
  const templates = new Map<string, Listed>();
  const ownUrls = new Map<string, unknown>();
  let models = new Map<string, Listed>();
  let providers = new Map<string, Fields>();
  const catalogue: Catalogue = {
    model: (provider, id) => models.get(`${provider}/${id}`),
    provider: (id) => providers.get(id),
    ownUrl: (id) => ownUrls.get(id),
    complete: () => move(),
  };

  await context.provider.transform((editor) => {
    const stock = [...(editor.get("openai")?.models.values() ?? [])] as unknown as Listed[];
    // Entries such as `-fast` and `-pro` are modes of another id.
    const listed = stock.filter((model) => model.id === model.modelID && isRoutable(model));
    for (const model of [...GPT_MODELS.map(fromTable), ...listed]) {
      templates.set(model.id, structuredClone({ ...model, providerID: PROVIDER_ID }));
    }
    const info = {
      id: PROVIDER_ID,
      name: PROVIDER_NAME,
      activation: "enabled",
      package: PACKAGE,
      // The integration lends its key or login to whatever address the provider has.
      ...(custom ? { settings: { baseURL: custom } } : { integrationID: "openai" }),
    };
    editor.add({ info, models: structuredClone([...templates.values()]) } as never);
  });

  const editModels = (editor: ModelEditor): void => {
    const list = (provider: string): Listed[] => editor.list(provider) as unknown as Listed[];
    const update = (model: Listed, edit: (model: Listed) => void): void =>
      editor.update(model.providerID, model.id, edit as never);
    const available = [...OFFERS.keys(), PROVIDER_ID].filter((id) => list(id).length > 0);
    providers = new Map(available.map((id) => [id, fields(editor.provider.get(id)?.provider)]));

    const sources = new Map(list("openai").map((model) => [model.id, plain(model)]));
    const own = fields(catalogue.provider(PROVIDER_ID)?.settings);
    // The host empties the prices under either kind of ChatGPT login.
    const subscribed = [...sources.values()].some(
      (model) => isRoutable(model) && templates.has(model.id) && isDeepStrictEqual(model.cost, []),
    );
    for (const each of list(PROVIDER_ID)) {
      update(each, (model) => {
        const ownUrl = model.settings?.baseURL ?? own.baseURL;
        ownUrls.set(model.id, ownUrl);
        const ownKey = keyGiven || own.apiKey !== undefined;
        // A key of the user's is for the API, which has its own address, prices and limits.
        if (ownKey && subscribed)
          model.settings = { baseURL: ownUrl ?? apiUrl(catalogue), ...model.settings };
        else if (ownUrl === undefined)
          inherit(model, templates.get(model.id), sources.get(model.id), catalogue);
        model.settings = { ...OPENAI.settings, ...model.settings };
      });
    }
    const medium = tierModel("medium", settings?.auto.models.medium, false);
    const alias =
      list(PROVIDER_ID).find(({ id }) => id === medium.id) ??
      list(PROVIDER_ID).find(({ id }) => id === DEFAULT_MODELS.medium);
    if (alias && list(medium.provider).some(({ id }) => id === medium.id)) {
      const copy = { ...plain(alias), id: AUTO_ID, name: AUTO_NAME };
      ownUrls.set(AUTO_ID, ownUrls.get(alias.id));
      update(copy, (model) => Object.assign(model, copy));
    } else editor.remove(PROVIDER_ID, AUTO_ID);
    for (const each of [...OFFERS.keys()].flatMap(list).filter(isRoutable)) {
      update(each, (model) => {
        model.variants = [
          ...model.variants.filter(({ id }) => id !== VARIANT),
          { id: VARIANT, settings: OFFERS.get(model.providerID)?.settings },
        ];
      });
    }
    models = new Map(
      available.flatMap(list).map((model) => [`${model.providerID}/${model.id}`, plain(model)]),
    );
  };

  // The user's own model entries are applied by a transform that the host adds after `setup`. Ours has to be
  // there from the start for the picker, and moves behind that one to see what the user wrote.
  const early = await context.model.transform(editModels);
  let moved: Promise<void> | undefined;
  const move = (): Promise<void> => {
    moved ??= context.model
      .transform(editModels)
      .then(early.dispose)
      .then(async () => void (await context.model.list()));
    return moved;
  };
  await context.session.hook("prompt", move);
  return catalogue;
}

/** A copy that outlives the editor's draft. */
function plain(model: Listed): Listed {
  return JSON.parse(JSON.stringify(model)) as Listed;
}
