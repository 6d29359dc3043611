import { FAMILIES, type ModelFamily } from "./families.ts";

/** A service that runs models. To add one, add a row to `PROVIDERS`. */
export interface Provider {
  /** Its id in OpenCode. */
  readonly id: string;
  /** The models that OpenCode offers the `jev` variant on there. */
  readonly family?: ModelFamily;
  /** The header that carries its key. */
  readonly keyHeader: string;
  /** The hosts at which the models' maker serves them. Any other may be a gateway that strips updates. */
  readonly makersHosts?: readonly string[];
  /** The hosts at which it serves the models of others. */
  readonly gatewayHosts?: readonly string[];
  /** How its keys begin, which tells it even behind another address. */
  readonly keyPrefix?: string;
  /** It takes updates on Chat Completions, in OpenRouter's form. Others would refuse or ignore them. */
  readonly takesChatUpdates?: boolean;
}

export const PROVIDERS: readonly Provider[] = [
  { id: "anthropic", family: FAMILIES.claude, keyHeader: "x-api-key", makersHosts: ["api.anthropic.com"] },
  {
    id: "openai",
    family: FAMILIES.gpt,
    keyHeader: "authorization",
    makersHosts: ["api.openai.com", "chatgpt.com"],
  },
  { id: "azure", keyHeader: "api-key" },
  {
    id: "openrouter",
    keyHeader: "authorization",
    gatewayHosts: ["openrouter.ai"],
    keyPrefix: "sk-or-",
    takesChatUpdates: true,
  },
];

/** Every header in which a client may send its key. */
export const KEY_HEADERS: readonly string[] = [...new Set(PROVIDERS.map(({ keyHeader }) => keyHeader))];

export function providerById(id: string): Provider | undefined {
  return PROVIDERS.find((provider) => provider.id === id);
}

/** The provider that serves its own models at `hostname`, or at a regional name under it. */
export function makerAt(hostname: string): Provider | undefined {
  return PROVIDERS.find(({ makersHosts }) => isAmong(hostname, makersHosts));
}

function isAmong(hostname: string, hosts: readonly string[] = []): boolean {
  return hosts.some((host) => `.${hostname}`.endsWith(`.${host}`));
}

/** What tells whom a request goes to, besides its address. */
export interface UpstreamHints {
  /** The provider's id in OpenCode. */
  readonly provider?: string | undefined;
  /** The `authorization` header, or a bare key. */
  readonly credential?: string | null | undefined;
}

/** The provider that a request goes to. Its address is the best witness, then its key, then the host's word. */
export function providerAt({ hostname }: URL, { provider, credential }: UpstreamHints): Provider | undefined {
  const key = credential?.replace(/^bearer\s+/i, "");
  return (
    makerAt(hostname) ??
    PROVIDERS.find(({ gatewayHosts }) => isAmong(hostname, gatewayHosts)) ??
    PROVIDERS.find(({ keyPrefix }) => keyPrefix && key?.startsWith(keyPrefix)) ??
    (provider === undefined ? undefined : providerById(provider))
  );
}

/** AWS's Signature Version 4 covers the body, so any edit would have the request refused. */
export function isSigned({ credential }: UpstreamHints): boolean {
  return credential?.startsWith("AWS4-HMAC-SHA256") === true;
}
