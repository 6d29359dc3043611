import { type Fields, fields } from "../../../values.ts";
import type { Fetch } from "../../fetch/transport.ts";
import { PROVIDER_ID, PROVIDER_NAME } from "../names.ts";
import type { HostState } from "./host-state.ts";

const SDK = "@ai-sdk/openai";

/** The SDK only builds requests: the adapter supplies the real address and key. */
export const PLACEHOLDER_URL = "http://127.0.0.1:9/jev-router";
export const PLACEHOLDER_KEY = "set-by-jev-router";

/** What in the user's own block would take requests around the router. */
export function bypass(own: Fields): string | undefined {
  const block = `provider["${PROVIDER_ID}"]`;
  const options = fields(own.options);
  const otherSdk = (npm: unknown): boolean => npm !== undefined && npm !== SDK;
  if (otherSdk(own.npm)) return `${block}.npm`;
  if (options.fetch !== undefined) return `${block}.options.fetch`;
  if (options.useResponses === false) return `${block}.options.useResponses`;
  if (options.useCompletionUrls) return `${block}.options.useCompletionUrls`;
  for (const [id, model] of Object.entries(fields(own.models))) {
    if (otherSdk(fields(fields(model).provider).npm)) return `${block}.models["${id}"].provider.npm`;
    if (fields(fields(model).options).useResponses === false)
      return `${block}.models["${id}"].options.useResponses`;
  }
  return undefined;
}

/** The user's model entries, less the SDK choice that `bypass` reports, so that the report can be seen. */
export function ownModels(own: Fields): Fields {
  const entries = Object.entries(fields(own.models));
  return Object.fromEntries(entries.map(([id, model]) => [id, { ...fields(model), provider: undefined }]));
}

/**
 * The provider's configuration. With a placeholder key the SDK never falls back on `OPENAI_API_KEY`, and the
 * host's configuration endpoint has no real key to show.
 */
export function providerBlock(own: Fields, fetch: Fetch): Record<string, unknown> {
  return {
    name: PROVIDER_NAME,
    ...own,
    npm: SDK,
    options: { ...fields(own.options), baseURL: PLACEHOLDER_URL, apiKey: PLACEHOLDER_KEY, fetch },
  };
}

/** Whether only the user's ChatGPT login could serve, which on this host our provider cannot use. */
export function needsLogin(options: Fields, { own, openaiLogin }: HostState): boolean {
  const { baseURL, apiKey } = fields(own.options);
  return (
    openaiLogin.type === "oauth" &&
    [options.upstreamBaseURL, options.upstreamApiKey, baseURL, apiKey].every((each) => each === undefined)
  );
}
