import type { Plugin } from "@opencode/plugin";
import type { Settings } from "../../../settings/settings.ts";
import { noKey, SettingsError } from "../../../settings/table.ts";
import { fields } from "../../../values.ts";
import { configuredUpstream } from "../config/upstream.ts";
import { PROVIDER_ID } from "../names.ts";
import { type HostCatalogue, PACKAGE, storedKey } from "./catalogue.ts";

/** Which credential a `jev-router` request carries: the one from the host's OpenAI, or this key, or none. */
export type Access =
  { readonly inherited: true } | { readonly inherited: false; readonly apiKey: string | undefined };

const WHERE = `providers["${PROVIDER_ID}"]`;

/** Throws a `SettingsError` if the `jev-router` provider is set up so that it cannot work. */
export async function findAccess(
  context: Plugin.Context,
  settings: Settings,
  catalogue: HostCatalogue,
  id: string,
): Promise<Access> {
  const provider = catalogue.provider(PROVIDER_ID);
  if (
    [provider?.package, catalogue.model(PROVIDER_ID, id).package].some(
      (name) => name !== undefined && name !== PACKAGE,
    )
  ) {
    throw new SettingsError(
      `${WHERE} names another package, which would send requests around the router. Remove it.`,
    );
  }
  const block = {
    where: `${WHERE}.settings`,
    baseURL: catalogue.configuredUrl(id),
    apiKey: fields(provider?.settings).apiKey,
  };
  const { baseUrl, apiKey } = await configuredUpstream(block, settings, () => storedKey(context));
  if (apiKey !== undefined || baseUrl !== undefined) return { inherited: false, apiKey };
  if (catalogue.provider("openai")) return { inherited: true };
  throw noKey();
}
