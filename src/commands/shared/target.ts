import { PROVIDER_ID } from "../../hosts/opencode/names.ts";
import { findUpstream, type UpstreamAccess } from "../../hosts/opencode/v1/upstream.ts";
import { withEnvFile } from "../../settings/files.ts";
import type { Settings } from "../../settings/settings.ts";
import { SettingsError } from "../../settings/table.ts";
import { type Fields, fields, string } from "../../values.ts";
import { generationOf, hostVersion } from "./ask-opencode.ts";
import { readUserSetup, type UserSetup } from "./user-setup.ts";

/** What `doctor` and `cache-check` look at: the plugin, or else the proxy, whose settings are in `process.env`. */
export interface Target {
  /** Where the settings come from, in words for the user. */
  readonly source: string;
  readonly plugin?: { readonly setup: UserSetup; readonly version: string | undefined };
}

/** The proxy if asked for, or if UPSTREAM_BASE_URL is set and no configuration lists the plugin. Else the plugin. */
export async function findTarget(proxy: boolean | undefined): Promise<Target> {
  if (proxy) {
    Object.assign(process.env, withEnvFile(process.env));
    return { source: "the proxy's variables, then .env" };
  }
  const version = await hostVersion();
  const setup = readUserSetup(generationOf(version));
  return setup.entry || !process.env.UPSTREAM_BASE_URL
    ? { source: setup.source, plugin: { setup, version } }
    : { source: "the proxy's variables" };
}

/**
 * What to tell a user who has probably left out `--proxy`. That is not assumed, since a project's `.env` could
 * then have their key sent anywhere.
 */
export function whyProxyMayBeMeant({ plugin }: Target): string | undefined {
  try {
    if (!plugin || plugin.setup.entry || !withEnvFile({}).UPSTREAM_BASE_URL) return undefined;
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

// A provider's address and headers come from OpenCode's configuration, where nothing has checked them.

/** An http or https URL without its password and query, and so safe to show. Nothing for any other text. */
export function plainAddress(text: string): string | undefined {
  const url = URL.parse(text);
  return url && /^https?:$/.test(url.protocol) ? url.origin + url.pathname.replace(/\/+$/, "") : undefined;
}

/** The provider's own headers. Throws a `SettingsError` if one cannot be sent. */
export function providerHeaders({ headers = {} }: UpstreamAccess): Record<string, string> {
  const checked = new Headers();
  for (const [name, value] of Object.entries(headers)) {
    try {
      checked.append(name, String(value));
    } catch {
      // The error would quote the value, which may be a key.
      throw new SettingsError(
        `The header "${name}" holds a line break, or another character that cannot be sent.`,
      );
    }
  }
  return Object.fromEntries(checked);
}
