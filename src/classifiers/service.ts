import { type Answer, ClassifierError } from "../routing/classifier/classifier.ts";
import { fields } from "../values.ts";

/** Where a classifier runs, and how to reach it. */
export interface Service {
  readonly baseUrl: string;
  readonly apiKey: string | undefined;
  readonly fetch: (url: string, init: RequestInit) => Promise<Response>;
}

const MAX_REPLY_BYTES = 1 << 20;
const RETRY_IN_MS = 100;

/** Sends a request to a classifier, and returns the text of its reply. Rejects with a `ClassifierError`. */
export async function send(service: Service, url: string, init: RequestInit): Promise<string> {
  try {
    // A redirect would carry the key away.
    return await readReply(await service.fetch(url, { ...init, redirect: "manual" }));
  } catch (error) {
    throw error instanceof ClassifierError
      ? error
      : new ClassifierError("connection", { retryInMs: RETRY_IN_MS });
  }
}

async function readReply(response: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) throw new ClassifierError("invalid_output");
    chunks.push(chunk);
  }
  const text = Buffer.concat(chunks).toString();
  if (response.status >= 300) throw statusError(response, text);
  return text;
}

/** `Retry-After` is a number of seconds or a date. A date is read by the service's clock, since ours may differ. */
function retryDelay(headers: Headers): number {
  const after = headers.get("retry-after") ?? "";
  const now = Date.parse(headers.get("date") ?? "") || Date.now();
  const asked = Number(headers.get("retry-after-ms")) || Number(after) * 1000 || Date.parse(after) - now;
  return asked > 0 ? asked : RETRY_IN_MS;
}

function statusError({ status, headers }: Response, text: string): ClassifierError {
  const retryInMs = retryDelay(headers);
  // A firewall answers in HTML when it dislikes a shell command in the evidence. The service answers in JSON.
  if (status === 403 && text.trimStart().startsWith("<"))
    return new ClassifierError("blocked", { content: true });
  if (status === 401 || status === 403) return new ClassifierError("auth");
  // OpenAI reports an empty account as a 429, which no waiting will fix.
  if (status === 402 || (status === 429 && text.includes('"insufficient_quota"')))
    return new ClassifierError("http_4xx", { unpaid: true });
  if (status === 429) return new ClassifierError("rate_limit", { retryInMs });
  if (status === 408) return new ClassifierError("http_4xx", { retryInMs });
  if (status >= 500) return new ClassifierError("http_5xx", status === 501 ? {} : { retryInMs });
  if (status >= 400) return new ClassifierError("http_4xx", { content: [400, 413, 422].includes(status) });
  return new ClassifierError("unknown");
}

/** Checks an answer's shape. The client checks that its choice was on offer. */
export function readAnswer(value: unknown): Answer {
  const { type = "choice", choice, confidence } = fields(value);
  if (type !== "choice" || typeof choice !== "string") throw new ClassifierError("invalid_output");
  const known = typeof confidence === "number" && confidence >= 0 && confidence <= 1;
  return { choice, confidence: known ? confidence : null };
}
