import { clamp, EFFORTS, type Effort, type Model } from "../routing/effort.ts";
import { type ParsedModelName, parseModelName } from "./model-name.ts";

/** List prices in dollars per million tokens. */
export interface Prices {
  readonly input: number;
  readonly cached: number;
  readonly write: number;
  readonly output: number;
}

/** A model that takes effort updates. */
export interface CatalogueModel extends Model {
  /** How long its prompt cache is sure to outlast the last use. */
  readonly cacheLifeMs: number;
  readonly prices?: Prices | undefined;
  /** The price of a long-lived cache write (an hour on Claude, 12 hours on GPT), as a multiple of the input price. */
  readonly longWriteFactor: number;
  /** Above this many input tokens, the whole request's prices are multiplied. */
  readonly surcharge?: { readonly above: number; readonly input: number; readonly output: number };
}

export interface KnownModel extends CatalogueModel {
  readonly name: string;
  readonly prices: Prices;
  readonly limit: { readonly context: number; readonly input: number; readonly output: number };
}

type PriceRow = readonly [input: number, cached: number, write: number, output: number];

const priced = ([input, cached, write, output]: PriceRow): Prices => ({ input, cached, write, output });

const MINUTE_MS = 60_000;
const LOW_TO_MAX: readonly Effort[] = EFFORTS.slice(1);

const ANY_GPT = {
  efforts: LOW_TO_MAX,
  defaultEffort: "medium",
  cacheLifeMs: 30 * MINUTE_MS,
  longWriteFactor: 2.5,
  surcharge: { above: 272_000, input: 2, output: 1.5 },
  limit: { context: 1_050_000, input: 922_000, output: 128_000 },
} as const;

function gpt(id: string, name: string, efforts: readonly Effort[], row: PriceRow): KnownModel {
  return { ...ANY_GPT, id, name, efforts, prices: priced(row) };
}

function claude(id: string, defaultEffort: Effort, row?: PriceRow): CatalogueModel {
  return {
    id,
    efforts: LOW_TO_MAX,
    defaultEffort,
    cacheLifeMs: 5 * MINUTE_MS,
    longWriteFactor: 2,
    prices: row && priced(row),
  };
}

export const GPT_MODELS: readonly KnownModel[] = [
  gpt("gpt-6-astra", "GPT-6 Astra", LOW_TO_MAX, [10, 1, 12.5, 50]),
  gpt("gpt-6-sol", "GPT-6 Sol", EFFORTS, [2, 0.2, 2.5, 10]),
  gpt("gpt-6-luna", "GPT-6 Luna", EFFORTS, [0.1, 0.01, 0.125, 0.5]),
  gpt("gpt-6.1-sol", "GPT-6.1 Sol", LOW_TO_MAX, [2, 0.1, 2.5, 10]),
  gpt("gpt-6.1-terra", "GPT-6.1 Terra", EFFORTS, [1, 0.05, 1.25, 5]),
  gpt("gpt-6.2-sol", "GPT-6.2 Sol", LOW_TO_MAX, [2, 0.1, 2.5, 10]),
  gpt("gpt-6.2-astra", "GPT-6.2 Astra", LOW_TO_MAX, [8, 0.4, 10, 40]),
  gpt("gpt-6.3-astra", "GPT-6.3 Astra", LOW_TO_MAX, [8, 0.4, 10, 40]),
];

/**
 * Opus 5.6, Fable 5.2 and Mythos 5.2 have no published default effort, and are given their predecessors'.
 * Each family is listed from its oldest to its newest.
 */
export const CLAUDE_MODELS: readonly CatalogueModel[] = [
  claude("claude-opus-5", "high", [5, 0.5, 6.25, 25]),
  claude("claude-opus-5-5", "medium", [4, 0.2, 5, 20]),
  claude("claude-opus-5-6", "medium", [4, 0.2, 5, 20]),
  claude("claude-sonnet-5-5", "high", [2, 0.1, 2.5, 10]),
  claude("claude-sonnet-5-6", "medium", [2, 0.1, 2.5, 10]),
  {
    ...claude("claude-haiku-5-5", "medium", [0.1, 0.01, 0.125, 0.5]),
    surcharge: { above: 100_000, input: 5, output: 5 },
  },
  claude("claude-fable-5-1", "high", [10, 0.25, 12.5, 50]),
  claude("claude-fable-5-2", "high", [8, 0.2, 10, 40]),
  claude("claude-mythos-5-1", "high"),
  claude("claude-mythos-5-2", "high"),
];

/** The same model at another price, as in `gpt-6-sol-fast`. */
const PRICE_TIER = /(?:-(?:ultrafast|fast|priority|flex|batch|free))+$/;

/** The model behind a name, if it is GPT-6 or later. It need not be listed, so a new one needs no release. */
export function gptModel(given: string): CatalogueModel | undefined {
  const name = parseModelName(given);
  if (name?.line !== "gpt" || name.major < 6 || /-pro\b/.test(name.suffix)) return undefined;
  const id = `gpt-${versionOf(name, ".")}${name.suffix}`;
  const plainId = id.replace(PRICE_TIER, "");
  return named(id, name, GPT_MODELS.find((model) => model.id === plainId) ?? { ...ANY_GPT, id });
}

/** The model behind a name, if it is Opus 5 or later, or any other Claude from 5.1. It need not be listed. */
export function claudeModel(given: string): CatalogueModel | undefined {
  const name = parseModelName(given);
  if (!name || name.line === "gpt" || name.major < 5) return undefined;
  if (name.major === 5 && name.minor === 0 && name.line !== "claude-opus") return undefined;
  const plainId = `${name.line}-${versionOf(name, "-")}`;
  const closest =
    CLAUDE_MODELS.find(({ id }) => id === plainId) ??
    CLAUDE_MODELS.findLast(({ id }) => id.startsWith(`${name.line}-`)) ??
    claude(plainId, "high");
  return named(plainId + name.suffix, name, closest);
}

function versionOf({ major, minor }: ParsedModelName, separator: string): string {
  return minor === 0 ? `${major}` : `${major}${separator}${minor}`;
}

/** A model that behaves like `closest`. It has that one's prices only if it is that very model. */
function named(id: string, { effort }: ParsedModelName, closest: CatalogueModel): CatalogueModel {
  return {
    ...closest,
    id,
    prices: id === closest.id ? closest.prices : undefined,
    defaultEffort: effort ? clamp(effort, closest.efforts) : closest.defaultEffort,
  };
}

export function modelOf(id: string): CatalogueModel | undefined {
  return gptModel(id) ?? claudeModel(id);
}
