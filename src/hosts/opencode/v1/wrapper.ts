import { TAG_HEADER, type Tags, takeTags } from "./tags.ts";

/** A tagged request, with its tags taken off. `next` is the fetch that it would have reached. */
export interface Intercepted {
  readonly url: string | URL;
  readonly init: RequestInit & { readonly headers: Headers };
  readonly tags: Tags;
  readonly next: typeof fetch;
}

type Handler = (request: Intercepted) => Promise<Response>;

interface Installation {
  readonly original: typeof fetch;
  readonly wrapper: typeof fetch;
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

function install(): Installation {
  const original = scope.fetch;
  const handlers = new Map<string | undefined, Handler>();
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
  scope.fetch = Object.assign(wrapper, original);
  return { original, wrapper, handlers };
}

/**
 * Hands the requests that `instance` tagged to `handle`, and returns the way to stop. Only the global fetch
 * lies beneath a login's own, so only there is the credential already in place.
 */
export function wrapFetch(instance: string, handle: Handler): () => void {
  scope[INSTALLED] ??= install();
  const { original, wrapper, handlers } = scope[INSTALLED];
  handlers.set(instance, handle);
  return () => {
    // If another plugin has wrapped ours since, ours has to stay, and passes everything through.
    if (!handlers.delete(instance) || handlers.size > 0 || scope.fetch !== wrapper) return;
    scope.fetch = original;
    delete scope[INSTALLED];
  };
}
