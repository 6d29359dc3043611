import { array, count, type Fields, fields, string } from "../../values.ts";
import type { Ending, Usage } from "../http-wire.ts";
import { compactionIdOf, describe } from "./items.ts";

const TERMINAL_EVENTS: ReadonlyMap<unknown, Ending["outcome"]> = new Map([
  ["response.completed", "completed"],
  ["response.incomplete", "incomplete"],
  ["response.failed", "failed"],
  ["error", "failed"],
] as const);

/** The ChatGPT backend leaves the items out of its terminal event. */
export const eventWords: RegExp = /response\.(?:completed|incomplete|output_item\.done)/;

export function readEvent(event: Fields, soFar: Partial<Ending>): Partial<Ending> {
  if (event.type === "response.output_item.done") return { mark: lastMarkIn([event.item]) ?? soFar.mark };
  const outcome = TERMINAL_EVENTS.get(event.type);
  return outcome ? { outcome, ...factsOf(fields(event.response)) } : {};
}

function lastMarkIn(output: unknown): string | undefined {
  return array(output)
    .flatMap((item) => describe(fields(item)).mark ?? [])
    .at(-1);
}

export function readReply(response: Fields): Ending {
  const { status } = response;
  return {
    outcome: status === "incomplete" || status === "failed" ? status : "completed",
    mark: lastMarkIn(response.output),
    ...factsOf(response),
  };
}

function factsOf(response: Fields): Partial<Ending> {
  const output = array(response.output).map(fields);
  const compaction = output.findLast(
    ({ type }, index) => type === "compaction" && output[index + 1]?.type === "configuration_update",
  );
  return {
    replyId: string(response.id),
    compactionId: compaction && compactionIdOf(compaction),
    usage: usage(response),
    serviceTier: string(response.service_tier),
  };
}

function usage(response: Fields): Usage {
  const totals = fields(response.usage);
  const input = fields(totals.input_tokens_details);
  return {
    input_tokens: count(totals.input_tokens),
    cached_input_tokens: count(input.cached_tokens),
    cache_write_tokens: count(input.cache_write_tokens),
    cache_write_long_tokens: count(fields(input.cache_write_tokens_details).ttl_12h_tokens),
    output_tokens: count(totals.output_tokens),
    reasoning_tokens: count(fields(totals.output_tokens_details).reasoning_tokens),
  };
}
