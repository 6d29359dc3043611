import { PROVIDER_ID } from "../../hosts/opencode/names.ts";
import { storedLogins } from "../../hosts/opencode/v1/stored-logins.ts";
import { findUpstream, type UpstreamAccess } from "../../hosts/opencode/v1/upstream.ts";
import { withEnvFile } from "../../settings/files.ts";
import { type ProxySettings, readProxySettings } from "../../settings/proxy.ts";
import type { Settings } from "../../settings/settings.ts";
import { SettingsError } from "../../settings/table.ts";
import { type Fields, fields, string } from "../../values.ts";
import { plainAddress } from "./upstream-access.ts";
import { readUserSetup, type UserSetup } from "./user-setup.ts";

/** The plugin or the proxy, as it would run from here. Its methods throw a `SettingsError` on wrong settings. */
export interface Target {
  readonly kind: "plugin" | "proxy";
  readonly source: string;
  readonly setup?: UserSetup;
  settings(): Settings | ProxySettings;
  upstream(): Promise<UpstreamAccess>;
}

/** The proxy if asked for, or if UPSTREAM_BASE_URL is set and no configuration lists the plugin. Else the plugin. */
export function findTarget(proxy: boolean | undefined): Target {
  const setup = proxy ? undefined : readUserSetup();
  if (setup && (setup.entry || !process.env.UPSTREAM_BASE_URL)) {
    return {
      kind: "plugin",
      source: setup.source,
      setup,
      settings: setup.settings,
      upstream: async () => pluginUpstream(setup.providers, setup.settings(), storedLogins()),
    };
  }
  if (proxy) Object.assign(process.env, withEnvFile(process.env));
  const settings = () => readProxySettings(process.env);
  return {
    kind: "proxy",
    source: proxy ? "the proxy's variables, then .env" : "the proxy's variables",
    settings,
    upstream: async () => ({ baseUrl: settings().upstreamBaseURL, apiKey: settings().upstreamApiKey }),
  };
}

/**
 * What to tell a user who has probably left out `--proxy`. That is not assumed, since a project's `.env` could
 * then have their key sent anywhere.
 */
export function whyProxyMayBeMeant({ setup }: Target): string | undefined {
  try {
    if (!setup || setup.entry || !withEnvFile({}).UPSTREAM_BASE_URL) return undefined;
  } catch {
    // A `.env` that the proxy could not read is some other program's.
    return undefined;
  }
  return "No OpenCode configuration lists the plugin, and .env sets the proxy's upstream. Add --proxy to check that.";
}

/** Where the `jev-router` provider sends, and with which key. */
export async function pluginUpstream(
  providers: Fields,
  settings: Settings,
  logins: Fields,
): Promise<UpstreamAccess> {
  // OpenCode 2 calls a provider's options its settings.
  const block = (id: string): Fields => ({
    options: fields(providers[id]).settings,
    ...fields(providers[id]),
  });
  const access = await findUpstream(settings, {
    routerBlock: block(PROVIDER_ID),
    openai: block("openai"),
    openaiLogin: fields(logins.openai),
    storedKey: async () => string(fields(logins[PROVIDER_ID]).key),
  });
  const baseUrl = plainAddress(access.baseUrl);
  if (baseUrl) return { ...access, baseUrl };
  throw new SettingsError(
    "The baseURL of openai, or OPENAI_BASE_URL, is not an http:// or https:// URL. Correct it.",
  );
}
