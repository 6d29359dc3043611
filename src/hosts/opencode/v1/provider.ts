import { type Fields, fields } from "../../../values.ts";
import type { Fetch } from "../../fetch/transport.ts";
import { PROVIDER_ID, PROVIDER_NAME } from "../names.ts";
import type { HostState } from "./host.ts";

const SDK = "@ai-sdk/openai";

/** The SDK only builds requests: the adapter supplies the real address and key. */
export const PLACEHOLDER_URL = "http://127.0.0.1:9/jev-router";
export const PLACEHOLDER_KEY = "set-by-jev-router";

/** What in the user's own block would take requests around the router. */
export function bypass(routerBlock: Fields): string | undefined {
  const where = `provider["${PROVIDER_ID}"]`;
  const options = fields(routerBlock.options);
  const otherSdk = (npm: unknown): boolean => npm !== undefined && npm !== SDK;
  if (otherSdk(routerBlock.npm)) return `${where}.npm`;
  if (options.fetch !== undefined) return `${where}.options.fetch`;
  if (options.useResponses === false) return `${where}.options.useResponses`;
  if (options.useCompletionUrls) return `${where}.options.useCompletionUrls`;
  for (const [id, model] of Object.entries(fields(routerBlock.models))) {
    if (otherSdk(fields(fields(model).provider).npm)) return `${where}.models["${id}"].provider.npm`;
    if (fields(fields(model).options).useResponses === false)
      return `${where}.models["${id}"].options.useResponses`;
  }
  return undefined;
}

/** The user's model entries, less the SDK choice that `bypass` reports, so that the report can be seen. */
export function modelEntries(block: Fields): Fields {
  const entries = Object.entries(fields(block.models));
  return Object.fromEntries(entries.map(([id, model]) => [id, { ...fields(model), provider: undefined }]));
}

/**
 * The provider's configuration. With a placeholder key the SDK never falls back on `OPENAI_API_KEY`, and the
 * host's configuration endpoint has no real key to show.
 */
export function providerBlock(routerBlock: Fields, fetch: Fetch): Record<string, unknown> {
  return {
    name: PROVIDER_NAME,
    ...routerBlock,
    npm: SDK,
    options: { ...fields(routerBlock.options), baseURL: PLACEHOLDER_URL, apiKey: PLACEHOLDER_KEY, fetch },
  };
}

/** Whether only the user's ChatGPT login could serve, which on this host our provider cannot use. */
export function needsLogin(options: Fields, state: HostState): boolean {
  const { baseURL, apiKey } = fields(state.routerBlock.options);
  return (
    state.openaiLogin.type === "oauth" &&
    [options.upstreamBaseURL, options.upstreamApiKey, baseURL, apiKey].every((each) => each === undefined)
  );
}
