import type { Fetch } from "../fetch/transport.ts";

export type FetchArguments = Parameters<Fetch>;

/** What `fetch` would make of its two arguments, apart from the body. */
export interface RequestHead {
  /** Nothing for an address that only the caller's own `fetch` can make sense of. */
  readonly url: URL | null;
  readonly method: string;
  readonly headers: Headers;
  readonly signal: AbortSignal | null;
}

export function readHead(...[input, init]: FetchArguments): RequestHead {
  const request = isRequest(input) ? input : undefined;
  return {
    url: URL.parse(request?.url ?? String(input)),
    method: (init?.method ?? request?.method ?? "GET").toUpperCase(),
    headers: new Headers(init?.headers ?? request?.headers),
    signal: init?.signal === undefined ? (request?.signal ?? null) : init.signal,
  };
}

/**
 * The whole body, in a form that can be sent more than once. Nothing if there is none, or if it is a form, which
 * no model call is. A `Blob` adds its type to `head.headers`, as it would in `fetch`.
 */
export async function readBody(
  { headers, signal }: RequestHead,
  ...[input, init]: FetchArguments
): Promise<string | Uint8Array | undefined> {
  const body = init?.body ?? (isRequest(input) ? input.body : null);
  if (typeof body === "string") return body;
  if (body === null || body instanceof FormData || body instanceof URLSearchParams) return undefined;
  if (body instanceof Blob && body.type && !headers.has("content-type"))
    headers.set("content-type", body.type);
  // The pipe lets an abort end the wait for a stream that has stalled.
  const stream = new Response(body).body?.pipeThrough(new TransformStream(), signal ? { signal } : {});
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * A body to send, in the form that the caller used. A `fetch` of the caller's may expect that form, and Node 22
 * cannot send bytes a second time after a redirect, as it can a string or a `Blob`.
 */
export function inFormOf(given: RequestInit["body"], body: RequestInit["body"]): RequestInit["body"] {
  if (!(body instanceof Uint8Array) || ArrayBuffer.isView(given) || given instanceof ArrayBuffer) return body;
  return typeof given === "string"
    ? new TextDecoder("utf-8", { ignoreBOM: true }).decode(body)
    : new Blob([body]);
}

/** The headers without those that are meant for the router. The same object if it has none. */
export function withoutRouterHeaders(headers: Headers): Headers {
  const all = [...headers];
  const kept = all.filter(([name]) => !name.startsWith("x-jev-"));
  return kept.length === all.length ? headers : new Headers(kept);
}

/** Not `instanceof`, because the `undici` package has a `Request` class of its own. */
function isRequest(input: FetchArguments[0]): input is Request {
  return typeof input === "object" && "url" in input;
}
