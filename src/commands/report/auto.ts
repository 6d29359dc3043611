import type { Gatherer } from "./gatherer.ts";
import { type Counts, count, mostFirst } from "./labels.ts";

export interface AutoFigures {
  readonly prompts: number;
  readonly tiers: Counts;
  readonly models: Counts;
  readonly fallbacks: Counts;
}

export function gatherAuto(): Gatherer<AutoFigures> {
  const tiers = new Map<string, number>();
  const models = new Map<string, number>();
  const fallbacks = new Map<string, number>();
  let prompts = 0;
  return {
    add({ tier, model, fallback }) {
      prompts++;
      count(tiers, tier);
      count(models, model);
      if (fallback !== null) count(fallbacks, fallback);
    },
    figures: () => ({
      prompts,
      tiers: mostFirst(tiers),
      models: mostFirst(models),
      fallbacks: mostFirst(fallbacks),
    }),
  };
}
