import type { UpstreamError } from "../routing/read/reply.ts";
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

/** These are about the account, the service or the request's size. 524 is Cloudflare's 504. */
const UNRELATED_STATUSES: ReadonlySet<number> = new Set([401, 402, 408, 413, 429, 503, 504, 524, 529]);

const anyOf = (...wordings: string[]): RegExp => new RegExp(wordings.join("|"), "gi");

const MISMATCH = anyOf(
  "bound to a different conversation",
  "not created in this conversation",
  "thread_fingerprint_mismatch",
);

const UNRELATED = anyOf(
  // A context overflow, as OpenAI, Anthropic, OpenRouter, Copilot and Bedrock word it
  "context_length_exceeded|exceeds the context window|prompt is too long|maximum context length",
  "model_max_prompt_tokens_exceeded|prompt token count of \\d+ exceeds|input is too long",
  // A content filter, which Azure and Anthropic bill
  'content_filter"|content management policy|content_policy_violation|content filtering policy',
  // The account or the service, where a stream has no status to say so
  "rate_limit_(?:error|exceeded)|overloaded_error|server_is_overloaded|insufficient_quota|credit balance is too low",
  "previous_response_not_found|thread_not_found|thread_already_continued|thread_continue_in_flight",
);

/** A request, in which a quoted phrase can be looked for. */
export interface RequestText {
  includes(phrase: string): boolean;
}

/** Each costs a search of the whole request. */
const MAX_QUOTES = 8;
/** A message that quotes the request first says something of its own. */
const OWN_MESSAGE_CHARS = 40;

export function isUnrelatedStatus(status: number): boolean {
  return status < 400 || UNRELATED_STATUSES.has(status);
}

/**
 * What an error's body or event says. Only a wording that leaves no doubt counts. Some errors quote the `request`,
 * and a user's own words prove nothing.
 */
export function readError(text: string, given: number, request?: RequestText): UpstreamError {
  const value = parseFields(text) ?? {};
  const response = fields(value.response ?? value);
  const error = fields(response.error ?? value);
  const { type, code, message } = error;
  const status = given === 200 ? statusIn(value, error) : given;
  const own = JSON.stringify({ type, code, message: string(message)?.slice(0, OWN_MESSAGE_CHARS) });
  // Beside its error, a failed response repeats the request's instructions and tools.
  const words = value.response ? JSON.stringify(error) : text;
  const says = (wording: RegExp): boolean =>
    own.search(wording) !== -1 ||
    (words.match(wording) ?? []).slice(0, MAX_QUOTES).some((phrase) => !request?.includes(phrase));

  const wasBilled = Object.values(fields(response.usage)).some((tokens) => Number(tokens) > 0);
  if (UNRELATED_STATUSES.has(status) || wasBilled || says(UNRELATED)) return { status, cause: "unrelated" };
  return { status, cause: says(MISMATCH) ? "mismatch" : "unknown" };
}

/** OpenRouter gives the status as the error's `code`, and OpenAI's WebSockets beside the error. */
function statusIn({ status }: Fields, { code, type }: Fields): number {
  const stated = [status, code].map(Number).find((each) => each >= 400 && each < 600);
  return stated ?? (type === "invalid_request_error" ? 400 : 200);
}
