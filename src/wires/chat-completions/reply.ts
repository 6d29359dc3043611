import { count, type Fields, fields, isFields, string } from "../../values.ts";
import type { Ending, Usage } from "../http-wire.ts";
import { lastMarkIn, listOf } from "./items.ts";

/** Most chunks say `"finish_reason":null`. */
export const eventWords: RegExp = /_reason": ?"|prompt_tokens|tool_calls/;

const OUTCOMES: ReadonlyMap<string, Ending["outcome"]> = new Map([
  ["length", "incomplete"],
  ["content_filter", "incomplete"],
  ["error", "failed"],
]);

/** The usage comes in the chunk that ends the choice, or in a later one that may give another reason. */
export function readEvent(chunk: Fields, soFar: Partial<Ending>): Partial<Ending> {
  const outcome = soFar.outcome === "failed" ? undefined : outcomeOf(chunk);
  const isNews = outcome && (soFar.outcome === undefined || outcome !== "completed");
  const mark = lastMarkIn(fields(listOf(chunk.choices)[0]?.delta).tool_calls) ?? soFar.mark;
  return {
    mark,
    ...(isNews && { outcome }),
    ...(isFields(chunk.usage) && { usage: usageOf(chunk.usage), serviceTier: string(chunk.service_tier) }),
  };
}

export function readReply(reply: Fields): Ending {
  const mark = lastMarkIn(fields(listOf(reply.choices)[0]?.message).tool_calls);
  return {
    outcome: outcomeOf(reply) ?? "completed",
    mark,
    usage: usageOf(fields(reply.usage)),
    serviceTier: string(reply.service_tier),
  };
}

function outcomeOf({ choices }: Fields): Ending["outcome"] | undefined {
  const reason = string(listOf(choices)[0]?.finish_reason);
  return reason ? (OUTCOMES.get(reason) ?? "completed") : undefined;
}

function usageOf(usage: Fields): Usage {
  const input = fields(usage.prompt_tokens_details);
  return {
    input_tokens: count(usage.prompt_tokens),
    cached_input_tokens: count(input.cached_tokens),
    cache_write_tokens: count(input.cache_write_tokens),
    cache_write_long_tokens: null,
    output_tokens: count(usage.completion_tokens),
    reasoning_tokens: count(fields(usage.completion_tokens_details).reasoning_tokens),
  };
}
