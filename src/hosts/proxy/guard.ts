import { hash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { KEY_HEADERS, withoutScheme } from "../../catalogue/providers.ts";
import { RejectedRequestError } from "../../errors.ts";
import { isLoopback } from "../../settings/address.ts";
import type { ProxySettings } from "../../settings/proxy.ts";

/** The last leaves the usual ones free for an upstream credential that is to be forwarded. */
const TOKEN_HEADERS = [...KEY_HEADERS, "x-jev-proxy-token"];

/** Keeps web pages out: by `Origin` when they call across sites, by `Host` when they rebind a name to us. */
export function refuseBrowsers(headers: IncomingHttpHeaders, settings: ProxySettings): void {
  const own = URL.parse(`http://${headers.host}`);
  if (isLoopback(settings.host) && !(own && isLoopback(own.hostname))) {
    throw new RejectedRequestError(
      "forbidden_host",
      "The Host header must name this machine's loopback address.",
      403,
    );
  }
  const crossSite = /^(?:cross|same)-site$/.test(headers["sec-fetch-site"] ?? "");
  if (crossSite || (headers.origin !== undefined && URL.parse(headers.origin)?.host !== own?.host)) {
    throw new RejectedRequestError("forbidden_origin", "Requests from web pages are refused.", 403);
  }
}

/**
 * Checks the proxy's token, and removes it so that it cannot be forwarded. It is in a header, or leads the path:
 * `/<token>/v1/messages`.
 */
export function takeToken(
  headers: IncomingHttpHeaders,
  url: URL,
  { token, borrowedHeader }: ProxySettings,
): void {
  if (!token) return;
  // Digests have equal lengths, so the comparison reveals neither the token's content nor its length.
  const expected = hash("sha256", token, "buffer");
  const isToken = (text: string | undefined): boolean =>
    timingSafeEqual(expected, hash("sha256", text ?? "", "buffer"));

  const names = borrowedHeader ? [...TOKEN_HEADERS, borrowedHeader.name] : TOKEN_HEADERS;
  const carriers = names.filter((name) => isToken(withoutScheme(headers[name])));
  const [, first, ...rest] = url.pathname.split("/");
  if (first !== "v1" && isToken(first)) url.pathname = rest.join("/");
  else if (carriers.length === 0) {
    throw new RejectedRequestError(
      "unauthorized",
      "Send the proxy's token as the API key, or in x-jev-proxy-token.",
      401,
    );
  }
  for (const name of carriers) delete headers[name];
  if (borrowedHeader?.ownValue) headers[borrowedHeader.name] = borrowedHeader.ownValue;
}
