import type { IncomingHttpHeaders } from "node:http";

export type HeaderMap = Record<string, string | string[]>;

const HOP_BY_HOP: ReadonlySet<string> = new Set([
  "connection",
  "expect",
  "host",
  "http2-settings",
  "keep-alive",
  "proxy-authenticate",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
]);

/** The headers that are meant for the other end, and not for this hop or for the router. */
export function endToEnd(headers: IncomingHttpHeaders): HeaderMap {
  const named = String(headers.connection)
    .toLowerCase()
    .split(/\s*,\s*/);
  const kept: HeaderMap = {};
  for (const [name, value] of Object.entries(headers)) {
    if (value === undefined || HOP_BY_HOP.has(name) || named.includes(name) || name.startsWith("x-jev-"))
      continue;
    kept[name] = value;
  }
  return kept;
}
