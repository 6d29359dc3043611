import { EFFORTS, type Effort } from "./effort.ts";

/** List prices in dollars per million tokens. */
export interface Prices {
  readonly input: number;
  readonly cached: number;
  readonly write: number;
  readonly output: number;
}

export interface Model {
  readonly id: string;
  readonly efforts: readonly Effort[];
}

export interface KnownModel extends Model {
  readonly name: string;
  readonly prices: Prices;
  readonly limit: { readonly context: number; readonly input: number; readonly output: number };
}

const LOW_TO_MAX: readonly Effort[] = EFFORTS.slice(1);
const GPT_LIMIT = { context: 1_050_000, input: 922_000, output: 128_000 };

type PriceRow = readonly [input: number, cached: number, write: number, output: number];

function gpt(id: string, name: string, efforts: readonly Effort[], row: PriceRow): KnownModel {
  return { id, name, efforts, prices: priced(row), limit: GPT_LIMIT };
}

function priced([input, cached, write, output]: PriceRow): Prices {
  return { input, cached, write, output };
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

/** The Claude models that take per-message effort, and their prices where known. */
export const CLAUDE_MODELS: ReadonlyMap<string, Prices | undefined> = new Map([
  ["claude-opus-5", priced([5, 0.5, 6.25, 25])],
  ["claude-opus-5-5", priced([4, 0.2, 5, 20])],
  ["claude-opus-5-6", priced([4, 0.2, 5, 20])],
  ["claude-sonnet-5-5", priced([2, 0.1, 2.5, 10])],
  ["claude-sonnet-5-6", priced([2, 0.1, 2.5, 10])],
  ["claude-haiku-5-5", priced([0.1, 0.01, 0.125, 0.5])],
  ["claude-fable-5-1", priced([10, 0.25, 12.5, 50])],
  ["claude-fable-5-2", priced([8, 0.2, 10, 40])],
  ["claude-mythos-5-1", undefined],
  ["claude-mythos-5-2", undefined],
]);

/** Gateways put their own namespace first, as in `openai/gpt-6-astra`. */
function bare(id: string): string {
  return id.slice(id.lastIndexOf("/") + 1);
}

/** The GPT model behind `id`, if it takes effort updates. */
export function gptModel(id: string): Model | undefined {
  const name = bare(id);
  if (!/^gpt-6(?:[.-][\w.:-]{1,64})?$/.test(name) || /-pro\b/.test(name)) return undefined;
  return GPT_MODELS.find((model) => model.id === name) ?? { id: name, efforts: LOW_TO_MAX };
}

/** The Claude model behind `id`, which may be dated, or written with a dot as some gateways do. */
export function claudeModel(id: string): Model | undefined {
  const name = bare(id)
    .replace(/-\d{8}$/, "")
    .replace(".", "-");
  return CLAUDE_MODELS.has(name) ? { id: name, efforts: LOW_TO_MAX } : undefined;
}

export function listPrices(id: string): Prices | undefined {
  return (
    GPT_MODELS.find((model) => model.id === bare(id))?.prices ?? CLAUDE_MODELS.get(claudeModel(id)?.id ?? "")
  );
}

export interface TokenCounts {
  /** Includes the cached and the written. */
  readonly input: number;
  readonly cached: number;
  readonly written: number;
  readonly output: number;
}

/** Above this many input tokens, a GPT request costs twice as much for input and half as much again for output. */
const GPT_LONG_INPUT = 272_000;
/** Above this many, a Haiku request costs five times as much. */
const HAIKU_LONG_INPUT = 100_000;

/** One request's cost in dollars at list prices, where those are known. */
export function listCost(id: string, { input, cached, written, output }: TokenCounts): number | undefined {
  const prices = listPrices(id);
  if (!prices) return undefined;
  const longGpt = gptModel(id) !== undefined && input > GPT_LONG_INPUT;
  const longHaiku = id.includes("haiku") && input > HAIKU_LONG_INPUT;
  const [inputRate, outputRate] = longGpt ? [2, 1.5] : longHaiku ? [5, 5] : [1, 1];
  const read =
    Math.max(0, input - cached - written) * prices.input + cached * prices.cached + written * prices.write;
  return (inputRate * read + outputRate * output * prices.output) / 1e6;
}
