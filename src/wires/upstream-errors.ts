import type { Refusal } from "../routing/refusal.ts";
import { type Fields, fields } from "../values.ts";

/** Whether a reply's body, or one of its events, reports an error. A good Responses body has `"error": null`. */
export function isError(value: Fields): boolean {
  return value.type === "error" || value.type === "response.failed" || Boolean(value.error);
}

/** Whether an event may be one for which `isError` holds. Far cheaper than parsing it. */
export function mayBeError(name: string | undefined, data: string): boolean {
  return name === undefined || name === "message"
    ? /"error"(?!\s*:\s*null)|"response\.failed"/.test(data)
    : name === "error" || name === "response.failed";
}

/** The id of a reply, from its body or from its stream's first event. */
export function replyIdIn(value: Fields): unknown {
  return fields(value.message).id ?? value.id;
}

/** Only wordings that leave no doubt. Any other is settled by trying: see `routing/attempt.ts`. */
const WORDINGS: readonly [Refusal["cause"], RegExp][] = [
  ["signature", /bound to a different conversation|not created in this conversation/],
  [
    "client",
    /context_length_exceeded|prompt is too long|exceeds the context window|maximum context length|rate_limit_(?:error|exceeded)|overloaded_error|insufficient_quota|credit balance is too low|"(?:previous_response_not_found|thread_not_found|thread_already_continued|thread_continue_in_flight)"/i,
  ],
  [
    "updates",
    /configuration_update[^\n]{0,24} not supported (?:with|for|by|on) (?:this|the|pro)\b|supports per-turn effort|\d\.output_config: Extra inputs/,
  ],
  ["server", /"(?:server_error|api_error)"/],
  // Once its stream has begun, OpenRouter gives the status that it would have answered with as a number.
  ["client", /"code":\s*4(?:0[1238]|29)\b/],
  ["server", /"code":\s*5\d\d\b/],
];

export function readRefusal(text: string, status: number | undefined): Refusal {
  const cause = WORDINGS.find(([, wording]) => wording.test(text))?.[0] ?? "unknown";
  // Under a 400 or 422 the status is the better witness.
  return { cause: cause === "server" && isRefusalStatus(status) ? "unknown" : cause, text };
}

/** OpenRouter answers 404 in these words when none of a model's providers takes something that is in the request. */
export function isRefusingNotFound(text: string): boolean {
  return /no endpoints found/i.test(text);
}

export function isRefusalStatus(status: number | undefined): boolean {
  return status === 400 || status === 422;
}

/** Some gateways answer an update with a 500 or a 502. Unavailable, timed out and overloaded say nothing about it. */
export function mayBeFaultOfRequest(status: number): boolean {
  return status >= 500 && ![503, 504, 529].includes(status);
}
