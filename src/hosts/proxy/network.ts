import { connect } from "node:net";
import { getProxyForUrl } from "proxy-from-env";
import { Agent, type Dispatcher, ProxyAgent, request } from "undici";
import type { Service } from "../../classifiers/service.ts";
import { isLoopback } from "../../settings/address.ts";

/** Steps come 5 to 15 s apart, and Node's default of 4 or 5 s would make each pay for a new handshake. */
export const KEEP_ALIVE_MS = 120_000;
const PROBE_TIMEOUT_MS = 500;
const PROBE_LIFE_MS = 2000;

/** The proxy that `HTTPS_PROXY` and `NO_PROXY` choose. Loopback never takes one: it may carry keys in clear. */
function proxyFor(url: string): string | undefined {
  return isLoopback(new URL(url).hostname) ? undefined : getProxyForUrl(url) || undefined;
}

/** A connection pool for one service. */
export function dispatcherFor(url: string): Dispatcher {
  const uri = proxyFor(url);
  const options = { keepAliveTimeout: KEEP_ALIVE_MS };
  return uri ? new ProxyAgent({ ...options, uri }) : new Agent(options);
}

/** A classifier call without undici's `fetch`, which costs more than all the rest of the call. */
export function lightFetch(dispatcher: Dispatcher): Service["fetch"] {
  return async (url, init) => {
    const { statusCode, headers, body } = await request(url, { ...(init as object), dispatcher });
    return { status: statusCode, headers: { get: (name) => headers[name]?.toString() ?? null }, body };
  };
}

/** Whether the first hop to `url` takes a TCP connection. It sends nothing, so it spends nothing. */
export function createProbe(url: string): () => Promise<boolean> {
  const { hostname, port, protocol } = new URL(proxyFor(url) ?? url);
  const target = {
    host: hostname.replace(/^\[|\]$/g, ""),
    port: Number(port || (protocol === "https:" ? 443 : 80)),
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
