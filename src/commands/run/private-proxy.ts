import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getCACertificates, setDefaultCACertificates } from "node:tls";
import { startProxy } from "../../hosts/proxy/server.ts";
import type { DecisionRecord } from "../../log/record.ts";
import { readText } from "../../settings/files.ts";
import { url } from "../../settings/kinds.ts";
import type { Variables } from "../../settings/paths.ts";
import { PROXY_SETTINGS, type ProxySettings } from "../../settings/proxy.ts";
import { readPluginSettings } from "../../settings/settings.ts";
import { readTable } from "../../settings/table.ts";
import { CannotRouteError, type ClientCommand, type ClientSetup } from "./client.ts";
import { closingLines } from "./closing-lines.ts";

export interface ClientRun {
  readonly command: ClientCommand;
  /** Lets go of everything, and gives the lines to show once the client has left the screen. */
  finish(): Promise<string[]>;
}

/** `.env`, `UPSTREAM_*` and the address to listen on are meant for `serve` or another program, and are not read. */
function privateSettings(
  { upstream, needs, effortIsTyped }: ClientSetup,
  env: Variables,
  token: string,
): ProxySettings {
  const checked = url.schema.safeParse(upstream);
  // The address is not shown, since it may hold a password.
  if (!checked.success) throw new CannotRouteError(`its base URL is not ${url.accepts}.`);
  return {
    ...readPluginSettings({}, env),
    ...readTable(PROXY_SETTINGS, {}, {}),
    port: 0,
    upstreamAuth: "forward",
    upstreamBaseURL: checked.data,
    token,
    ...needs,
    soleUser: { effortIsTyped },
  };
}

/** Starts a proxy for one client. It holds no key for the upstream, and its token guards the classifier's. */
export async function startPrivateProxy(
  client: string,
  setup: ClientSetup,
  env: Variables,
): Promise<ClientRun> {
  const token = randomBytes(24).toString("hex");
  const settings = privateSettings(setup, env, token);
  adoptNetworkSettings(setup);

  const records: DecisionRecord[] = [];
  const warnings = new Set<string>();
  const proxy = await startProxy(settings, {
    show: ({ level, message }) => level === "warning" && warnings.add(message),
    ended: (record) => records.push(record),
  });
  let scratch: string | undefined;

  async function finish(): Promise<string[]> {
    if (scratch) rmSync(scratch, { recursive: true, force: true });
    // A request that is still open has nobody left to read its reply.
    proxy.cut();
    await proxy.close();
    // With routing off, only calls of conversations that were routed earlier leave a record.
    if (!settings.enabled) return [...warnings, "routing was off, as JEV_ENABLED is false."];
    return [
      ...warnings,
      ...closingLines(records, setup.resume && `jev-router run ${client} ${setup.resume}`),
    ];
  }

  try {
    scratch = mkdtempSync(join(tmpdir(), "jev-router-"));
    const noProxy = noProxyWith(settings.host, setup.variables);
    const log = settings.enabled && settings.decisionsLogPath;
    return { command: setup.redirect({ url: proxy.url, token, noProxy, log }, scratch), finish };
  } catch (error) {
    await finish();
    throw error;
  }
}

/** Makes this process reach the upstream as the client would: by its outbound proxy, trusting whom it trusts. */
function adoptNetworkSettings({ upstream, outbound, authorityFiles }: ClientSetup): void {
  for (const name of Object.keys(process.env))
    if (/^(?:HTTPS|ALL|NO)_PROXY$/i.test(name)) delete process.env[name];
  Object.assign(process.env, { HTTPS_PROXY: outbound.proxy ?? "", NO_PROXY: outbound.exempt ?? "" });

  if (!upstream.startsWith("https:")) return;
  // Both clients trust the system's authorities, such as a company's own. By default Node does not.
  const fromFiles = authorityFiles.flatMap(
    (path) =>
      (path && readText(path).match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)) || [],
  );
  setDefaultCACertificates([...getCACertificates("default"), ...getCACertificates("system"), ...fromFiles]);
}

/** Neither client exempts loopback from an outbound proxy, which would then get the user's key in clear. */
function noProxyWith(host: string, { NO_PROXY, no_proxy }: Variables): Variables {
  // A star means "every host" only while it stands alone.
  const extend = (list: string | undefined): string =>
    list?.trim() === "*" ? "*" : [list, host].filter(Boolean).join(",");
  return { NO_PROXY: extend(NO_PROXY || no_proxy), no_proxy: extend(no_proxy || NO_PROXY) };
}
