import type { Conversation } from "../routing/conversation.ts";
import type { Refusal } from "../routing/refusal.ts";
import { type Fields, fields, parseFields, string } from "../values.ts";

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
  ["signature", /bound to a different conversation|not created in this conversation/g],
  [
    "client",
    /context_length_exceeded|prompt is too long|exceeds the context window|maximum context length|rate_limit_(?:error|exceeded)|overloaded_error|server_is_overloaded|insufficient_quota|credit balance is too low|"(?:previous_response_not_found|thread_not_found|thread_already_continued|thread_continue_in_flight)"/gi,
  ],
  [
    "updates",
    /configuration_update[^\n]{0,24} not supported (?:with|for|by|on) (?:this|the|pro)\b|supports per-turn effort|\d\.output_config: Extra inputs/g,
  ],
  ["server", /"(?:server_error|api_error|timeout_error)"/g],
  // Once its stream has begun, OpenRouter gives the status that it would have answered with as a number.
  ["client", /"code":\s*4(?:0[1238]|29)\b/g],
  ["server", /"code":\s*5\d\d\b/g],
];

/** Each costs a search of the whole request. */
const MAX_QUOTES = 8;
/** A message that quotes the request first says something of its own. */
const OWN_MESSAGE_CHARS = 40;

/** `request` is the one that was refused. Some errors quote it, and a user's own words prove nothing. */
export function readRefusal(text: string, status: number, request?: Pick<Conversation, "contains">): Refusal {
  const own = ownWords(parseFields(text) ?? {});
  const isUnquoted = (phrase: string): boolean => !request?.contains(phrase);
  const says = (wording: RegExp): boolean =>
    own.search(wording) !== -1 || (text.match(wording) ?? []).slice(0, MAX_QUOTES).some(isUnquoted);
  const cause = WORDINGS.find(([, wording]) => says(wording))?.[0] ?? "unknown";
  // Under a 400 or 422 the status is the better witness.
  return { cause: cause === "server" && isRefusalStatus(status) ? "unknown" : cause, text };
}

/** The parts of an error that are never a quote. */
function ownWords(value: Fields): string {
  const { type, code, message } = fields(fields(value.response).error ?? value.error ?? value);
  return JSON.stringify({ type, code, message: string(message)?.slice(0, OWN_MESSAGE_CHARS) });
}

/** OpenRouter answers 404 in these words when none of a model's providers takes something that is in the request. */
export function isRefusingNotFound(text: string): boolean {
  return /no endpoints found/i.test(text);
}

export function isRefusalStatus(status: number): boolean {
  return status === 400 || status === 422;
}

/** These are about the account, the service or the request's size, and say nothing about an update. */
const UNRELATED_STATUSES: ReadonlySet<number> = new Set([401, 402, 408, 413, 429, 503, 504, 529]);

/** Gateways answer an update with all sorts of statuses, such as a 403, a 500 or a 502. */
export function mayBeFaultOfRequest(status: number): boolean {
  return status >= 400 && !UNRELATED_STATUSES.has(status);
}
