import type { Settings } from "../../../settings/settings.ts";
import { noKey, SettingsError } from "../../../settings/table.ts";
import { type Fields, fields, string } from "../../../values.ts";
import { configuredUpstream } from "../config/upstream.ts";
import { OPENAI_URL, PROVIDER_ID, VARIANT } from "../names.ts";
import type { HostState } from "./host.ts";
import { bypass } from "./provider.ts";

export interface UpstreamAccess {
  readonly baseUrl: string;
  readonly apiKey: string | undefined;
  readonly headers?: Fields;
}

/** Where the `jev-router` provider sends, and with which key. */
export async function findUpstream(
  settings: Settings,
  host: Omit<HostState, "providers">,
): Promise<UpstreamAccess> {
  const culprit = bypass(host.routerBlock);
  if (culprit) throw new SettingsError(`${culprit} would send requests around the router. Remove it.`);

  const { baseURL, apiKey: blockKey } = fields(host.routerBlock.options);
  const block = { where: `provider["${PROVIDER_ID}"].options`, baseURL, apiKey: blockKey };
  const { baseUrl: custom, apiKey } = await configuredUpstream(block, settings, host.storedKey);
  if (custom) return { baseUrl: custom, apiKey };

  const openai = fields(host.openai.options);
  const baseUrl = (string(openai.baseURL) || process.env.OPENAI_BASE_URL || OPENAI_URL).replace(/\/+$/, "");
  return { baseUrl, apiKey: apiKey ?? openaiKey(host), headers: fields(openai.headers) };
}

function openaiKey({ openai, openaiLogin }: Pick<HostState, "openai" | "openaiLogin">): string {
  // A subscriber who also has a key must not be billed for it unawares.
  if (openaiLogin.type === "oauth") {
    throw new SettingsError(
      `${PROVIDER_ID} models cannot use your ChatGPT login on OpenCode 1. Pick your openai model with the variant "${VARIANT}" instead, or set upstreamApiKey.`,
      "login_only",
    );
  }
  const found =
    string(fields(openai.options).apiKey) || string(openaiLogin.key) || process.env.OPENAI_API_KEY?.trim();
  if (found) return found;
  throw noKey();
}
