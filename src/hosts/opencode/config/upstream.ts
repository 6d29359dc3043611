import { key, url } from "../../../settings/kinds.ts";
import type { Settings } from "../../../settings/settings.ts";
import { readValue } from "../../../settings/table.ts";

/** The user's own block for the `jev-router` provider. `where` is its place in the configuration. */
export interface ProviderBlock {
  readonly where: string;
  readonly baseURL: unknown;
  readonly apiKey: unknown;
}

/**
 * The address and key that the user gave the `jev-router` provider: from its block, else from the plugin's
 * options, else the key that `opencode auth login` stored. What is missing comes from the user's OpenAI, but
 * its key never goes to another address.
 */
export async function configuredUpstream(
  { where, baseURL, apiKey }: ProviderBlock,
  settings: Settings,
  storedKey: () => Promise<string | undefined>,
): Promise<{ baseUrl: string | undefined; apiKey: string | undefined }> {
  const baseUrl =
    baseURL === undefined ? settings.upstreamBaseURL : readValue(`${where}.baseURL`, url, baseURL);
  const given = apiKey === undefined ? settings.upstreamApiKey : readValue(`${where}.apiKey`, key, apiKey);
  return { baseUrl, apiKey: given ?? (await storedKey()) };
}
