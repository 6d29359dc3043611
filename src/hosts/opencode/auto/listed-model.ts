import type { Candidate } from "../../../auto/choose-model.ts";
import { modelOf } from "../../../catalogue/models.ts";
import { fields } from "../../../values.ts";
import type { ModelName } from "../models/names.ts";
import type { ModelDescription } from "../models/routability.ts";
import { pricesIn } from "../models/usage.ts";

/** A model that the host can run. `limit` and `cost` are in the host's own form. */
export interface ListedModel extends ModelDescription {
  readonly variants: readonly string[];
  readonly limit: unknown;
  readonly cost: unknown;
}

/** The model of that name, if the host has it and its variant. */
export function findListed(
  models: readonly ListedModel[],
  { provider, id, variant }: ModelName,
): ListedModel | undefined {
  const model = models.find((each) => each.provider === provider && each.id === id);
  return variant && !model?.variants.includes(variant) ? undefined : model;
}

export function toCandidate(
  { provider, id, limit, cost }: ListedModel,
  variant: string | undefined,
): Candidate {
  const { input, context } = fields(limit);
  const listed = pricesIn(cost);
  // A subscription zeroes the host's prices, but its allowance is spent in much the same proportions.
  const prices = listed.input ? listed : modelOf(id)?.prices;
  return { provider, id, variant, window: Number(input ?? context), prices };
}
