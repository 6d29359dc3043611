import { count, type Fields, fields } from "../../values.ts";
import type { Ending, Objection, UpstreamError, Usage } from "../http-wire.ts";

const TELLING_EVENTS = /^(?:message_(?:start|delta|stop)|error)$/;
const TELLING_TYPE = /"type":\s*"(?:message_(?:start|delta|stop)|error)"/;

export function mayEnd(name: string | undefined, data: string): boolean {
  return name === undefined || name === "message" ? TELLING_TYPE.test(data) : TELLING_EVENTS.test(name);
}

export function readEvent(event: Fields, soFar: Partial<Ending>): Partial<Ending> {
  if (event.type === "error") return { outcome: "failed" };
  if (event.type === "message_stop") return { outcome: soFar.outcome ?? "completed" };
  if (event.type === "message_start") return factsOf(fields(event.message), soFar);
  if (event.type !== "message_delta") return {};
  return { ...factsOf(event, soFar), ...(isCut(fields(event.delta)) && { outcome: "incomplete" }) };
}

export function readReply(message: Fields): Ending {
  return {
    ...factsOf(message, {}),
    outcome: message.type === "error" ? "failed" : isCut(message) ? "incomplete" : "completed",
  };
}

function isCut({ stop_reason: reason }: Fields): boolean {
  return reason === "max_tokens" || reason === "model_context_window_exceeded" || reason === "refusal";
}

function factsOf(message: Fields, soFar: Partial<Ending>): Partial<Ending> {
  const drops = [message.input_transformations]
    .flat()
    .some((each) => fields(each).reason === "prefix_binding_mismatch");
  return {
    usage: usageOf(fields(message.usage), soFar.usage),
    thinkingDropped: drops || soFar.thinkingDropped,
  };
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
    output_tokens: count(usage.output_tokens) ?? before?.output_tokens ?? null,
    reasoning_tokens:
      count(fields(usage.output_tokens_details).thinking_tokens) ?? before?.reasoning_tokens ?? null,
  };
}

/** An organisation's cap, a model or gateway without the feature, or a gateway's own rule on placement. */
const BLAMES_UPDATE = /effort|output_config|\bsystem\b|anthropic-beta/i;

const REFUSES_UPDATES =
  /Invalid effort level|per-turn effort|\d\.output_config|output_config\.effort.*thinking/;

export function readObjection({ message }: UpstreamError, indexes: readonly number[]): Objection | undefined {
  if (message.includes("bound to a different conversation")) return { to: "history", abandon: false };
  const index = indexes.at(-1);
  if (index !== undefined) return BLAMES_UPDATE.test(message) ? { to: "one", index } : undefined;
  // An update that has been answered, and is refused now. The client never saw it, so cannot remove it.
  return REFUSES_UPDATES.test(message) ? { to: "history", abandon: true } : undefined;
}
