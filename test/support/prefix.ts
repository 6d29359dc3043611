import { expect } from "vitest";
import { isUpdate, itemsOf } from "../fakes/openai-rules.ts";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

function sharedLength(a, b) {
  const index = a.findIndex((item, at) => !same(item, b[at]));
  return index === -1 ? a.length : index;
}

/**
 * Invariant 1, from the upstream's side: with updates counted, each request shares as many of the client's
 * items with some earlier request as it does with updates left out, and keeps that request's effort.
 */
export function expectPrefixIntact(requests, isOurs = isUpdate) {
  const seen = requests.map(({ body, items = itemsOf(body) }) => ({
    body,
    items,
    own: items.filter((item) => !isOurs(item)),
  }));
  seen.forEach((request, index) => {
    const earlier = seen.slice(0, index).filter(({ body }) => body.model === request.body.model);
    const byClient = earlier.map(({ own }) => sharedLength(request.own, own));
    const asSent = earlier.map(({ body, items }) => {
      if (body.reasoning?.effort !== request.body.reasoning?.effort) return 0;
      return request.items.slice(0, sharedLength(request.items, items)).filter((item) => !isOurs(item))
        .length;
    });
    expect(Math.max(0, ...asSent), `items that request ${index} shares`).toBe(Math.max(0, ...byClient));
  });
}

/** Each request read from the cache all that the one before it wrote. */
export function expectCacheHits(requests) {
  for (const [index, { usage }] of requests.slice(1).entries()) {
    const { cached_tokens, cache_write_tokens } = requests[index].usage.input_tokens_details;
    expect(cached_tokens + cache_write_tokens).toBeGreaterThan(0);
    expect(usage.input_tokens_details.cached_tokens, `request ${index + 1}`).toBe(
      cached_tokens + cache_write_tokens,
    );
  }
}
