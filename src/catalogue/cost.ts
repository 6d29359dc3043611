import { modelOf, type Prices } from "./models.ts";

export interface TokenCounts {
  /** Includes the cached and the written. */
  readonly input: number;
  readonly cached: number;
  readonly written: number;
  /** The part of `written` that was cached with the long lifetime, which costs more. */
  readonly writtenLong: number;
  readonly output: number;
}

/** One request's cost in dollars at list prices: ours, or else `otherwise`. */
export function listCost(id: string, counts: TokenCounts, otherwise?: Prices): number | undefined {
  const model = modelOf(id);
  const prices = model?.prices ?? otherwise;
  if (!model || !prices) return undefined;
  const { longWriteFactor, surcharge } = model;
  const { input, cached, written, writtenLong, output } = counts;
  const writtenShort = Math.max(0, written - writtenLong);
  const uncached = Math.max(0, input - cached - writtenShort - writtenLong);
  const inputCost =
    uncached * prices.input +
    cached * prices.cached +
    writtenShort * prices.write +
    writtenLong * prices.input * longWriteFactor;
  const factor = surcharge && input > surcharge.above ? surcharge : { input: 1, output: 1 };
  return (factor.input * inputCost + factor.output * output * prices.output) / 1e6;
}
