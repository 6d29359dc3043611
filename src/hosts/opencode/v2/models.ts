import { isDeepStrictEqual } from "node:util";
import { FAMILIES } from "../../../catalogue/families.ts";
import { GPT_MODELS, gptModel, type KnownModel } from "../../../catalogue/models.ts";
import { type Fields, fields, string } from "../../../values.ts";
import { AUTO_ID, AUTO_NAME, DEFAULT_MODELS, type ModelName } from "../models/names.ts";
import { type ModelDescription, routabilityOf } from "../models/routability.ts";
import { OPENAI_URL, PROVIDER_ID, VARIANT } from "../names.ts";

/** The fields of the host's model that we read or set. Its own type is made of branded strings. */
export interface HostModel {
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

/** The host's editor of models, in those terms. */
export interface ModelEditor {
  /** Empty for a provider that is not available. */
  list(provider?: string): HostModel[];
  update(provider: string, id: string, edit: (model: HostModel) => void): void;
  remove(provider: string, id: string): void;
  /** The model that the user has set, if any. */
  readonly default: { get(): unknown; set(provider: string, id: string): void };
  readonly provider: {
    get(id: string): { readonly provider: Fields } | undefined;
    list(): readonly { readonly provider: Fields }[];
  };
}

const INHERITED = ["name", "limit", "cost", "capabilities", "body", "compatibility", "variants"] as const;

export function describeModel(model: HostModel, provider: Fields | undefined): ModelDescription {
  return {
    provider: model.providerID,
    id: model.id,
    wireId: model.modelID ?? model.id,
    package: model.package ?? string(provider?.package) ?? "",
    options: { ...fields(provider?.settings), ...model.settings, ...model.body },
  };
}

/** The host marks a model so under the token-sharing ChatGPT login. */
export function loginDropsMarkers({ compatibility }: HostModel): boolean {
  return compatibility?.supportsEffortUpdates === false;
}

function fromTable({ id, name, efforts, limit, prices }: KnownModel): HostModel {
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

/** A copy that outlives the editor's draft. */
export function detachedCopy(model: HostModel): HostModel {
  return JSON.parse(JSON.stringify(model)) as HostModel;
}

/** Our provider's models before any configuration: the host's own entries where it has them, else our table's. */
export function templatesFrom(stock: readonly HostModel[]): Map<string, HostModel> {
  // Entries such as `-fast` and `-pro` are modes of another id.
  const listed = stock.filter((model) => model.id === model.modelID && gptModel(model.id));
  return new Map(
    [...GPT_MODELS.map(fromTable), ...listed].map((model) => [
      model.id,
      detachedCopy({ ...model, providerID: PROVIDER_ID }),
    ]),
  );
}

/**
 * Gives our models the endpoint and overrides of the user's OpenAI, wherever the user's own block is silent.
 * Returns the address that the user gave each instead, if any.
 */
export function connect(
  editor: ModelEditor,
  templates: ReadonlyMap<string, HostModel>,
  keyGiven: boolean,
): Map<string, unknown> {
  const routerSettings = fields(editor.provider.get(PROVIDER_ID)?.provider.settings);
  const sources = new Map(editor.list("openai").map((model) => [model.id, detachedCopy(model)]));
  const openai = fields(sources.size > 0 && editor.provider.get("openai")?.provider);
  // The host empties the prices under either kind of ChatGPT login.
  const subscribed = [...sources.values()].some(
    ({ id, cost }) => templates.has(id) && isDeepStrictEqual(cost, []),
  );
  // A key of the user's is for the API, which has its own address, prices and limits.
  const avoidLogin = subscribed && (keyGiven || routerSettings.apiKey !== undefined);

  function inherit(model: HostModel, source: HostModel | undefined): void {
    const untouched = INHERITED.filter((name) =>
      isDeepStrictEqual(model[name], templates.get(model.id)?.[name]),
    );
    for (const name of untouched)
      if (source?.[name] !== undefined) Object.assign(model, { [name]: source[name] });
    model.settings = {
      ...fields(openai.settings),
      ...source?.settings,
      ...routerSettings,
      ...model.settings,
    };
    model.headers = { ...fields(openai.headers), ...fields(source?.headers), ...fields(model.headers) };
  }

  const configuredUrls = new Map(
    editor.list(PROVIDER_ID).map(({ id, settings }) => [id, settings?.baseURL ?? routerSettings.baseURL]),
  );
  for (const [id, configuredUrl] of configuredUrls) {
    editor.update(PROVIDER_ID, id, (model) => {
      if (configuredUrl === undefined && avoidLogin)
        model.settings = { baseURL: apiUrl(openai), ...model.settings };
      else if (configuredUrl === undefined) inherit(model, sources.get(id));
      model.settings = { ...FAMILIES.gpt.summaryOptions, ...model.settings };
    });
  }
  return configuredUrls;
}

function apiUrl(openai: Fields): string {
  const configured = string(fields(openai.settings).baseURL) ?? OPENAI_URL;
  return URL.parse(configured)?.hostname === "chatgpt.com" ? OPENAI_URL : configured;
}

/** Lists Auto if its medium model exists, as an alias of one of ours. Returns that one's id. */
export function offerAuto(editor: ModelEditor, medium: ModelName): string | undefined {
  const find = (provider: string, id: string): HostModel | undefined =>
    editor.list(provider).find((model) => model.id === id);
  const alias =
    find(medium.provider, medium.id) &&
    (find(PROVIDER_ID, medium.id) ?? find(PROVIDER_ID, DEFAULT_MODELS.medium));
  if (!alias) return void editor.remove(PROVIDER_ID, AUTO_ID);
  const auto = { ...detachedCopy(alias), id: AUTO_ID, name: AUTO_NAME };
  editor.update(PROVIDER_ID, AUTO_ID, (model) => Object.assign(model, auto));
  return alias.id;
}

/** Adds the `jev` variant wherever it would work. It sets nothing: its name alone asks for routing. */
export function offerVariant(editor: ModelEditor, candidates: readonly HostModel[]): void {
  for (const candidate of candidates) {
    const { providerID: provider, id } = candidate;
    const { routable } = routabilityOf(describeModel(candidate, editor.provider.get(provider)?.provider));
    if (!routable || provider === PROVIDER_ID) continue;
    editor.update(provider, id, (model) => {
      model.variants = [
        ...model.variants.filter((each) => each.id !== VARIANT),
        { id: VARIANT, settings: {} },
      ];
    });
  }
}
