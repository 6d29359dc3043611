import { key, url } from "../../settings/kinds.ts";
import type { Settings } from "../../settings/settings.ts";
import { readValue, SettingsError } from "../../settings/table.ts";
import { type Fields, fields } from "../../wires/values.ts";
import { OPENAI_URL, PROVIDER_ID } from "../names.ts";
import { bypass } from "./provider.ts";

/** What the host has told the plugin's hooks. */
export interface HostState {
  /** The user's own `provider["jev-router"]` block. */
  own: Fields;
  /** The key that `opencode auth login` stored for our provider. */
  storedKey(): Promise<string | undefined>;
}

export interface Upstream {
  readonly baseUrl: string;
  readonly apiKey: string | undefined;
}

/** Where the `jev-router` provider sends, and with which key. */
export async function findUpstream(settings: Settings, host: HostState): Promise<Upstream> {
  const culprit = bypass(host.own);
  if (culprit) throw new SettingsError(`${culprit} would send requests around the router. Remove it.`);

  const { baseURL, apiKey: ownKey } = fields(host.own.options);
  const where = `provider["${PROVIDER_ID}"].options`;
  const custom =
    baseURL === undefined ? settings.upstreamBaseURL : readValue(`${where}.baseURL`, url, baseURL);
  const given = ownKey === undefined ? settings.upstreamApiKey : readValue(`${where}.apiKey`, key, ownKey);
  const apiKey = given ?? (await host.storedKey());
  if (custom) return { baseUrl: custom, apiKey };

  const openaiKey = apiKey ?? process.env.OPENAI_API_KEY?.trim();
  if (!openaiKey)
    throw new SettingsError("There is no key for OpenAI. Set OPENAI_API_KEY, or the option upstreamApiKey.");
  return { baseUrl: OPENAI_URL, apiKey: openaiKey };
}
