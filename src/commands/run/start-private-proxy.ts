import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startProxy } from "../../hosts/proxy/server.ts";
import type { DecisionRecord } from "../../log/record.ts";
import { url } from "../../settings/kinds.ts";
import type { Variables } from "../../settings/paths.ts";
import { PROXY_SETTINGS, type ProxySettings } from "../../settings/proxy.ts";
import { readPluginSettings } from "../../settings/settings.ts";
import { readTable } from "../../settings/table.ts";
import { CannotRouteError, type ClientCommand, type ClientSetup } from "./client.ts";
import { closingLine } from "./closing-line.ts";
import { adoptNetworkSettings, noProxyWith } from "./network.ts";

export interface ClientRun {
  readonly command: ClientCommand;
  /** Lets go of everything, and gives the lines to show once the client has left the screen. */
  finish(): Promise<string[]>;
}

/** `.env`, `UPSTREAM_*` and the address to listen on are meant for `serve` or another program, and are not read. */
function privateSettings(
  { upstream, borrowedHeader, effortIsTyped }: ClientSetup,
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
    borrowedHeader,
    soleUser: { effortIsTyped },
  };
}

/** Starts a proxy for one client. It holds no key for the upstream, and its token guards the classifier's. */
export async function startPrivateProxy(setup: ClientSetup, env: Variables): Promise<ClientRun> {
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
    return [
      ...warnings,
      settings.enabled ? closingLine(records) : "routing was off, as JEV_ENABLED is false.",
    ];
  }

  try {
    scratch = mkdtempSync(join(tmpdir(), "jev-router-"));
    const noProxy = noProxyWith(settings.host, setup.variables);
    return { command: setup.redirect({ url: proxy.url, token, noProxy }, scratch), finish };
  } catch (error) {
    await finish();
    throw error;
  }
}
