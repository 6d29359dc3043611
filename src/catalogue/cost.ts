import { modelOf, type Prices } from "./models.ts";

export interface TokenCounts {
  /** Includes the cached and the written. */
  readonly input: number;
  readonly cached: number;
  readonly written: number;
  /** The part of `written` that was cached with the long lifetime, which costs more. */
  readonly writtenLong: number;
  readonly output: number;
  readonly serviceTier?: string | null | undefined;
}

/** What a `service_tier`, or Claude's `speed`, multiplies every price by. */
const TIER_FACTORS = new Map([
  ["flex", 0.5],
  ["fast", 2],
  ["priority", 2],
  ["ultrafast", 6],
]);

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
  // A host lists each tier as a model with prices of its own.
  const tierFactor = (model.prices && TIER_FACTORS.get(counts.serviceTier ?? "")) ?? 1;
  return (tierFactor * (factor.input * inputCost + factor.output * output * prices.output)) / 1e6;
}
