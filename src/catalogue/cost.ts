import { modelOf } from "./models.ts";

export interface TokenCounts {
  /** Includes the cached and the written. */
  readonly input: number;
  readonly cached: number;
  readonly written: number;
  readonly output: number;
}

/** One request's cost in dollars at list prices, where those are known. */
export function listCost(id: string, { input, cached, written, output }: TokenCounts): number | undefined {
  const model = modelOf(id);
  if (!model?.prices) return undefined;
  const { prices, surcharge } = model;
  const uncached = Math.max(0, input - cached - written);
  const inputCost = uncached * prices.input + cached * prices.cached + written * prices.write;
  const factor = surcharge && input > surcharge.above ? surcharge : { input: 1, output: 1 };
  return (factor.input * inputCost + factor.output * output * prices.output) / 1e6;
}
