import type { HostRequest } from "../models/resolve-request.ts";

/** A tagged request, with its tags taken off. `next` is the fetch that it would have reached. */
export interface Intercepted {
  readonly url: string | URL;
  readonly init: RequestInit & { readonly headers: Headers };
  readonly tags: Tags;
  readonly next: typeof fetch;
}

type Handler = (request: Intercepted) => Promise<Response>;

interface Installation {
  /** The outermost of our wrappers. */
  wrapper?: typeof fetch;
  readonly handlers: Map<string | undefined, Handler>;
}

/** On the global object, because two copies of this module may be loaded. */
const INSTALLED: unique symbol = Symbol.for("opencode-jev-router.fetch");
const scope = globalThis as typeof globalThis & { [INSTALLED]?: Installation };

function isTagged(headers: RequestInit["headers"]): boolean {
  if (Array.isArray(headers)) return headers.some(([name]) => name === TAG_HEADER);
  return headers instanceof Headers ? headers.has(TAG_HEADER) : headers != null && TAG_HEADER in headers;
}

/** Another plugin has wrapped the request in a `Request`. It is not routed, and must not carry our tags away. */
function withoutTags(request: Request): Request {
  request.headers.delete(TAG_HEADER);
  return request;
}

function wrap(original: typeof fetch, { handlers }: Installation): typeof fetch {
  const wrapper: typeof fetch = (url, given) => {
    const isRequest = url instanceof Request;
    if (!isTagged(given?.headers ?? (isRequest ? url.headers : undefined))) return original(url, given);
    if (isRequest) return original(withoutTags(new Request(url, given)));
    const init = { ...given, headers: new Headers(given?.headers) };
    const tags = takeTags(init.headers);
    return (
      (tags && handlers.get(tags.instance)?.({ url, init, tags, next: original })) ?? original(url, init)
    );
  };
  // Bun's fetch has properties, such as `preconnect`.
  return Object.assign(wrapper, original);
}

/**
 * Hands the requests that `instance` tagged to `handle`, and returns the way to stop. Only the global fetch
 * lies beneath a login's own, so only there is the credential already in place. If another plugin has replaced
 * that fetch since the last call, it is wrapped again: the outer wrapper takes the tags, and the inner sees none.
 */
export function wrapFetch(instance: string, handle: Handler): () => void {
  scope[INSTALLED] ??= { handlers: new Map() };
  const installed = scope[INSTALLED];
  if (scope.fetch !== installed.wrapper) {
    installed.wrapper = wrap(scope.fetch, installed);
    // Assigning could call another plugin's setter, and then its fetch and ours would call each other for ever.
    Reflect.defineProperty(scope, "fetch", { value: installed.wrapper, writable: true, configurable: true });
  }
  installed.handlers.set(instance, handle);
  return () => void installed.handlers.delete(instance);
}

/** What `chat.headers` knows about a request and the wire does not show. It travels in a header. */
export interface Tags extends HostRequest {
  /** The plugin instance that tagged it, of which a process has one for each project. */
  readonly instance?: string;
}

const TAG_HEADER = "x-jev-tags";

export function tagHeaders(tags: Tags): Record<string, string> {
  // A header takes only Latin-1, and users name their models freely.
  return { [TAG_HEADER]: encodeURIComponent(JSON.stringify(tags)) };
}

/** Reads the tags, and removes every header of ours. */
export function takeTags(headers: Headers): Tags | undefined {
  const tags = headers.get(TAG_HEADER);
  for (const name of [...headers.keys()]) if (name.startsWith("x-jev-")) headers.delete(name);
  return tags ? (JSON.parse(decodeURIComponent(tags)) as Tags) : undefined;
}
