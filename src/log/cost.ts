import { listCost } from "../catalogue/cost.ts";
import type { Prices } from "../catalogue/models.ts";
import type { Usage } from "../wires/http-wire.ts";

/** The fields of a log line that its cost depends on. */
interface PricedRequest extends Omit<Usage, "reasoning_tokens"> {
  readonly model: string | null;
  readonly service_tier?: string | null;
  readonly host_cost_usd?: number | null;
}

/** A logged request's cost in dollars at list prices, or `null` if its usage or its price is unknown. */
export function costOf(entry: PricedRequest, hostPrices?: Prices): number | null {
  const { model, input_tokens: input, cached_input_tokens: cached, output_tokens: output } = entry;
  if (model === null || input === null || cached === null || output === null) return null;
  // An upstream that does not charge for cache writes does not report them.
  const written = entry.cache_write_tokens ?? 0;
  // The short lifetime is every provider's default.
  const writtenLong = entry.cache_write_long_tokens ?? 0;
  return (
    listCost(
      model,
      { input, cached, written, writtenLong, output, serviceTier: entry.service_tier },
      hostPrices,
    ) ??
    entry.host_cost_usd ??
    null
  );
}
