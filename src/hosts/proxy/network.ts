import { BlockList, connect, isIP } from "node:net";
import { isLoopback } from "../../settings/address.ts";
import { SettingsError } from "../../settings/table.ts";

/** Steps come 5 to 15 s apart, and Node's default of 4 or 5 s would make each pay for a new handshake. */
export const KEEP_ALIVE_MS = 120_000;
const PROBE_TIMEOUT_MS = 500;
const PROBE_LIFE_MS = 2000;
const PROXY_VARIABLES = ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
const DEFAULT_PORTS: Readonly<Record<string, number>> = { "http:": 80, "https:": 443, "socks5:": 1080 };

/**
 * The proxy that `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` choose. Loopback never takes one: it may carry keys
 * in clear.
 */
export function proxyFor(url: string): URL | undefined {
  const target = new URL(url);
  const variable = PROXY_VARIABLES.find((name) => process.env[name]?.trim());
  const exempt = (process.env.no_proxy || process.env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
  if (!variable || isLoopback(target.hostname) || exempt.some((entry) => covers(entry, target)))
    return undefined;
  const value = process.env[variable]?.trim() ?? "";
  // The "h" asks that the proxy look names up, and undici always leaves that to it.
  const proxy = URL.parse(
    value.includes("://") ? value.replace(/^socks(?:5h)?:/i, "socks5:") : `http://${value}`,
  );
  if (proxy?.hostname && proxy.protocol in DEFAULT_PORTS && isPercentEncoded(proxy.username + proxy.password))
    return proxy;
  // The value is not shown, since it may hold a password.
  throw new SettingsError(
    `${variable} must be an http://, https://, socks5:// or socks5h:// URL, with any password percent-encoded. Correct it, or list ${target.hostname} in NO_PROXY.`,
  );
}

/** An entry of `NO_PROXY` is a star, an address, a range, or a name with all below it. It may add a port. */
function covers(entry: string, { hostname, port }: URL): boolean {
  const name = entry.replace(new RegExp(`:${port || 443}$`), "").replace(/^\*?\.?(?=.)/, "");
  const address = unbracketed(hostname);
  if (name === "*") return true;
  if (!isIP(address)) return `.${hostname}`.endsWith(`.${name}`);

  const [network = "", bits] = unbracketed(name).split("/");
  const [family, maxBits] = isIP(address) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  const prefix = Number(bits ?? maxBits);
  if (isIP(network) !== isIP(address) || !/^\d+$/.test(bits ?? "0") || prefix > maxBits) return false;
  const range = new BlockList();
  range.addSubnet(network, prefix, family);
  return range.check(address, family);
}

function unbracketed(host: string): string {
  return host.replace(/^\[|\]$/g, "");
}

function isPercentEncoded(text: string): boolean {
  return !/%(?![\da-f]{2})/i.test(text);
}

/** Whether the first hop to `url` takes a TCP connection. It sends nothing, so it spends nothing. */
export function createProbe(url: string): () => Promise<boolean> {
  const { hostname, port, protocol } = proxyFor(url) ?? new URL(url);
  const target = {
    host: unbracketed(hostname),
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
