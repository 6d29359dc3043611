import type { Prices } from "../../../catalogue/models.ts";
import { count, fields } from "../../../values.ts";
import type { Usage } from "../../../wires/http-wire.ts";

/** Both hosts count cached and reasoning tokens apart, whereas the log includes them in input and output. */
export function usageOf(tokens: unknown): Usage | undefined {
  const { input, output, reasoning, cache } = fields(tokens);
  const { read, write } = fields(cache);
  const sum = (...parts: unknown[]): number =>
    parts.reduce<number>((total, part) => total + (count(part) ?? 0), 0);
  // They report zeros when the upstream reported nothing.
  if (sum(input, read, write) === 0) return undefined;
  return {
    input_tokens: sum(input, read, write),
    cached_input_tokens: count(read),
    cache_write_tokens: count(write),
    cache_write_long_tokens: null,
    output_tokens: sum(output, reasoning),
    reasoning_tokens: count(reasoning),
  };
}

/** The size of a conversation after a reply. */
export function conversationTokens(tokens: unknown): number {
  const usage = usageOf(tokens);
  return (usage?.input_tokens ?? 0) + (usage?.output_tokens ?? 0);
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
