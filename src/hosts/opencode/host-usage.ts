import type { Prices } from "../../catalogue/models.ts";
import { count, fields } from "../../values.ts";

/** The size of a conversation after a reply, from the counts that both hosts keep in the same shape. */
export function conversationTokens(tokens: unknown): number {
  const { input, output, reasoning, cache } = fields(tokens);
  const parts = [input, output, reasoning, fields(cache).read, fields(cache).write];
  return parts.reduce<number>((sum, part) => sum + (count(part) ?? 0), 0);
}

export function pricesIn(cost: unknown): Prices {
  const { input, output, cache } = fields(cost);
  const [cached, write] = [fields(cache).read, fields(cache).write];
  return {
    input: Number(input ?? 0),
    output: Number(output ?? 0),
    cached: Number(cached ?? 0),
    write: Number(write ?? 0),
  };
}
