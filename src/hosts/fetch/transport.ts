import type { EditedRequest } from "../../wires/http-wire.ts";

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

/** A body that replaces the client's, and the headers that it needs set. It is never compressed. */
export interface Replacement {
  readonly pieces: readonly Buffer[];
  readonly headers: Readonly<Record<string, string>>;
  /** None of the client's headers go with it. */
  readonly withoutClientHeaders?: boolean;
  readonly signal: AbortSignal;
}

/** Sends one client's request to its upstream: as it came, or with another body. It may be called again. */
export type Transport = (replacement?: Replacement) => Promise<Response>;

export function replacementFor(
  { pieces, listed = {} }: EditedRequest,
  given: Headers,
  signal: AbortSignal,
): Replacement {
  const headers: Record<string, string> = {};
  for (const [name, values] of Object.entries(listed)) {
    const present = given.get(name);
    const missing = values.filter((value) => !present?.split(",").some((each) => each.trim() === value));
    if (missing.length > 0) headers[name] = [present, ...missing].filter(Boolean).join(",");
  }
  return { pieces, headers, signal };
}

/** Headers that describe the client's own body, and would be wrong for another. */
export const BODY_HEADERS = ["content-length", "content-encoding"] as const;

export function fetchTransport(fetch: Fetch, input: string | URL | Request, init: RequestInit): Transport {
  return (replacement) => {
    if (!replacement) return fetch(input, init);
    const headers = new Headers(replacement.withoutClientHeaders ? {} : init.headers);
    for (const name of BODY_HEADERS) headers.delete(name);
    for (const [name, value] of Object.entries(replacement.headers)) headers.set(name, value);
    return fetch(input, {
      ...init,
      headers,
      signal: replacement.signal,
      body: Buffer.concat(replacement.pieces),
    });
  };
}
