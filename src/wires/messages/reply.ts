import { array, count, type Fields, fields, string } from "../../values.ts";
import type { Ending, Usage } from "../http-wire.ts";
import { hasCompaction, lastMarkIn } from "./items.ts";

export const eventWords: RegExp = /message_|"compaction"|"tool_use"|signature_delta/;

export function readEvent(event: Fields, soFar: Partial<Ending>): Partial<Ending> {
  if (event.type === "error") return { outcome: "failed" };
  if (event.type === "message_stop") return { outcome: soFar.outcome ?? "completed" };
  if (event.type === "message_start") return factsOf(fields(event.message), soFar);
  if (hasCompaction([event.content_block])) return { compacted: true };
  if (event.type !== "message_delta")
    return { mark: lastMarkIn([event.content_block ?? event.delta]) ?? soFar.mark };
  return { ...factsOf(event, soFar), ...(isCut(fields(event.delta)) && { outcome: "incomplete" }) };
}

export function readReply(message: Fields): Ending {
  return {
    ...factsOf(message, {}),
    outcome: isCut(message) ? "incomplete" : "completed",
  };
}

function isCut({ stop_reason: reason }: Fields): boolean {
  return reason === "max_tokens" || reason === "model_context_window_exceeded" || reason === "refusal";
}

function factsOf(message: Fields, soFar: Partial<Ending>): Partial<Ending> {
  const drops = [message.input_transformations]
    .flat()
    .map(fields)
    // An entry of type `thinking_mismatch_allowed` gives the same reason, and drops nothing.
    .some(({ type, reason }) => type === "thinking_dropped" && reason === "prefix_binding_mismatch");
  const usage = fields(message.usage);
  return {
    replyId: string(message.id) ?? soFar.replyId,
    compacted: hasCompaction(message.content) || soFar.compacted,
    mark: lastMarkIn(message.content) ?? soFar.mark,
    usage: withCompactions(usageOf(usage, soFar.usage), usage),
    serviceTier: string(usage.speed) ?? soFar.serviceTier,
    thinkingDropped: drops || soFar.thinkingDropped,
  };
}

/** A compaction's tokens are billed, but stand only in `iterations`. */
function withCompactions(own: Usage, { iterations }: Fields): Usage {
  const total: Record<keyof Usage, number | null> = { ...own };
  for (const each of array(iterations)
    .map(fields)
    .filter(({ type }) => type === "compaction")) {
    for (const [name, tokens] of Object.entries(usageOf(each, undefined)) as [keyof Usage, number | null][])
      if (tokens !== null) total[name] = (total[name] ?? 0) + tokens;
  }
  return total;
}

/** Counts are cumulative, and a later event may leave any of them out. Its input count excludes the cache. */
function usageOf(usage: Fields, before: Usage | undefined): Usage {
  const cached = count(usage.cache_read_input_tokens) ?? before?.cached_input_tokens ?? null;
  const written = count(usage.cache_creation_input_tokens) ?? before?.cache_write_tokens ?? null;
  const uncachedBefore =
    before?.input_tokens == null
      ? null
      : before.input_tokens - (before.cached_input_tokens ?? 0) - (before.cache_write_tokens ?? 0);
  const uncached = count(usage.input_tokens) ?? uncachedBefore;
  return {
    input_tokens: uncached === null ? null : uncached + (cached ?? 0) + (written ?? 0),
    cached_input_tokens: cached,
    cache_write_tokens: written,
    cache_write_long_tokens:
      count(fields(usage.cache_creation).ephemeral_1h_input_tokens) ??
      before?.cache_write_long_tokens ??
      null,
    output_tokens: count(usage.output_tokens) ?? before?.output_tokens ?? null,
    reasoning_tokens:
      count(fields(usage.output_tokens_details).thinking_tokens) ?? before?.reasoning_tokens ?? null,
  };
}
