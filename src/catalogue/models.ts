import { EFFORTS, type Effort } from "../routing/effort.ts";
import type { Model } from "../routing/model.ts";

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

/** Opus 5.6, Fable 5.2 and Mythos 5.2 have no published default effort, and are given their predecessors'. */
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

/** Gateways put their own namespace first, as in `openai/gpt-6-astra`. */
function bare(id: string): string {
  return id.slice(id.lastIndexOf("/") + 1);
}

/** The GPT model behind `id`. One that is not listed routes too, so that a new model needs no release. */
export function gptModel(id: string): CatalogueModel | undefined {
  const name = bare(id);
  if (!/^gpt-6(?:[.-][\w.:-]{1,64})?$/.test(name) || /-pro\b/.test(name)) return undefined;
  return GPT_MODELS.find((model) => model.id === name) ?? { ...ANY_GPT, id: name };
}

/** The Claude model behind `id`, which may be dated, or written with a dot as some gateways do. */
export function claudeModel(id: string): CatalogueModel | undefined {
  const name = bare(id)
    .replace(/-\d{8}$/, "")
    .replace(".", "-");
  return CLAUDE_MODELS.find((model) => model.id === name);
}

export function modelOf(id: string): CatalogueModel | undefined {
  return gptModel(id) ?? claudeModel(id);
}
