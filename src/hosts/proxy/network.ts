import { connect } from "node:net";
import { getProxyForUrl } from "proxy-from-env";
import { isLoopback } from "../../settings/address.ts";
import { SettingsError } from "../../settings/table.ts";

/** Steps come 5 to 15 s apart, and Node's default of 4 or 5 s would make each pay for a new handshake. */
export const KEEP_ALIVE_MS = 120_000;
const PROBE_TIMEOUT_MS = 500;
const PROBE_LIFE_MS = 2000;
const DEFAULT_PORTS: Readonly<Record<string, number>> = { "http:": 80, "https:": 443, "socks5:": 1080 };

/**
 * The proxy that `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` choose. Loopback never takes one: it may carry keys
 * in clear.
 */
export function proxyFor(url: string): URL | undefined {
  const value = isLoopback(new URL(url).hostname) ? "" : getProxyForUrl(url).trim();
  if (!value) return undefined;
  // The "h" asks that the proxy look names up, and undici always leaves that to it.
  const proxy = URL.parse(value.replace(/^socks(?:5h)?:/i, "socks5:"));
  if (proxy?.hostname && proxy.protocol in DEFAULT_PORTS && isPercentEncoded(proxy.username + proxy.password))
    return proxy;
  // The value is not shown, since it may hold a password.
  const variable =
    ["https_proxy", "HTTPS_PROXY", "all_proxy"].find((name) => process.env[name]) ?? "ALL_PROXY";
  throw new SettingsError(
    `${variable} must be an http://, https://, socks5:// or socks5h:// URL, with any password percent-encoded. Correct it, or list ${new URL(url).hostname} in NO_PROXY.`,
  );
}

function isPercentEncoded(text: string): boolean {
  return !/%(?![\da-f]{2})/i.test(text);
}

/** Whether the first hop to `url` takes a TCP connection. It sends nothing, so it spends nothing. */
export function createProbe(url: string): () => Promise<boolean> {
  const { hostname, port, protocol } = proxyFor(url) ?? new URL(url);
  const target = {
    host: hostname.replace(/^\[|\]$/g, ""),
    port: Number(port || DEFAULT_PORTS[protocol]),
  };
  let latest: { readonly at: number; readonly result: Promise<boolean> } | undefined;

  function probe(): Promise<boolean> {
    const socket = connect({ ...target, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) });
    return new Promise<boolean>((resolve) => {
      socket.on("connect", () => resolve(true)).on("error", () => resolve(false));
    }).finally(() => socket.destroy());
  }

  return () => {
    if (!latest || performance.now() - latest.at > PROBE_LIFE_MS)
      latest = { at: performance.now(), result: probe() };
    return latest.result;
  };
}
