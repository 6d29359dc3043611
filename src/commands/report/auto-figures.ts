import type { Aggregator } from "./aggregator.ts";
import { incrementCount, type LabelCounts, sortByCount } from "./label-counts.ts";

export interface AutoFigures {
  readonly prompts: number;
  readonly tiers: LabelCounts;
  readonly models: LabelCounts;
  readonly fallbacks: LabelCounts;
}

export function createAutoAggregator(): Aggregator<AutoFigures> {
  const tiers = new Map<string, number>();
  const models = new Map<string, number>();
  const fallbacks = new Map<string, number>();
  let prompts = 0;
  return {
    add({ tier, model, fallback }) {
      prompts++;
      incrementCount(tiers, tier);
      incrementCount(models, model);
      if (fallback !== null) incrementCount(fallbacks, fallback);
    },
    figures: () => ({
      prompts,
      tiers: sortByCount(tiers),
      models: sortByCount(models),
      fallbacks: sortByCount(fallbacks),
    }),
  };
}
