import type { ModelFamily } from "./families.ts";

/** A service that runs models. To add one, add a row to `PROVIDERS`. */
export interface Provider {
  /** Its id in OpenCode. */
  readonly id: string;
  /**
   * How its catalogue spells a model of ours, for each family that can be routed there. OpenCode 1 shows a plugin
   * no such catalogue, and needs these ids to offer the `jev` variant. Routing itself does not.
   */
  readonly modelIds?: Partial<Record<ModelFamily["name"], (id: string) => string>>;
  /** The header that carries its key, if that is not `authorization`. */
  readonly keyHeader?: string;
  /** The hosts at which the models' maker serves them. Any other may be a gateway that strips updates. */
  readonly makersHosts?: readonly string[];
  /** The hosts at which it serves the models of others. */
  readonly gatewayHosts?: readonly string[];
  /** How its keys begin, which tells it even behind another address. */
  readonly keyPrefix?: string;
  /** It takes updates on Chat Completions, in OpenRouter's form. Others would refuse or ignore them. */
  readonly takesChatUpdates?: boolean;
}

const same = (id: string): string => id;
/** `claude-opus-5-5` as `claude-opus-5.5`. */
const dotted = (id: string): string => id.replace(/(\d)-(\d)/, "$1.$2");
const onVertex = { claude: (id: string) => `${id}@default` };

export const PROVIDERS: readonly Provider[] = [
  { id: "openai", modelIds: { gpt: same }, makersHosts: ["api.openai.com", "chatgpt.com"] },
  { id: "anthropic", modelIds: { claude: same }, keyHeader: "x-api-key", makersHosts: ["api.anthropic.com"] },
  { id: "azure", modelIds: { gpt: same, claude: same }, keyHeader: "api-key" },
  { id: "opencode", modelIds: { gpt: same, claude: same } },
  { id: "github-copilot", modelIds: { gpt: same, claude: dotted } },
  { id: "google-vertex", modelIds: onVertex },
  { id: "google-vertex-anthropic", modelIds: onVertex },
  {
    id: "openrouter",
    modelIds: { gpt: (id) => `openai/${id}`, claude: (id) => `anthropic/${dotted(id)}` },
    gatewayHosts: ["openrouter.ai"],
    keyPrefix: "sk-or-",
    takesChatUpdates: true,
  },
];

/** Every header in which a client may send its key. */
export const KEY_HEADERS: readonly string[] = [
  ...PROVIDERS.flatMap(({ keyHeader }) => keyHeader ?? []),
  "authorization",
];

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

/** The provider that a request goes to. Known by its address, else by its key, else by its id in OpenCode. */
export function providerAt({ hostname }: URL, { provider, credential }: UpstreamHints): Provider | undefined {
  const key = withoutScheme(credential);
  return (
    makerAt(hostname) ??
    PROVIDERS.find(({ gatewayHosts }) => isAmong(hostname, gatewayHosts)) ??
    PROVIDERS.find(({ keyPrefix }) => keyPrefix && key?.startsWith(keyPrefix)) ??
    (provider === undefined ? undefined : providerById(provider))
  );
}

/** How the tokens of Claude's subscriptions and of Copilot begin. */
const SUBSCRIPTION_TOKEN = /^(?:sk-ant-oat|gh[opu]_|github_pat_|tid=)/;

/** Whether a request goes out under a ChatGPT, Claude or Copilot subscription. `key` replaces its own, if given. */
export function isSubscription({ hostname }: URL, headers: Headers, key?: string): boolean {
  const token = key ?? withoutScheme(headers.get("authorization")) ?? "";
  // ChatGPT's is a JSON Web Token, with a claim of this name.
  const claims = Buffer.from(token.split(".")[1] ?? "", "base64url");
  return (
    SUBSCRIPTION_TOKEN.test(token) ||
    claims.includes("https://api.openai.com/auth") ||
    isAmong(hostname, ["githubcopilot.com"]) ||
    ["chatgpt-account-id", "x-initiator", "copilot-integration-id"].some((name) => headers.has(name)) ||
    /\boauth-/.test(headers.get("anthropic-beta") ?? "")
  );
}

/** AWS's Signature Version 4 covers the body, so any edit would have the request refused. */
export function isSigned({ credential }: UpstreamHints): boolean {
  return credential?.startsWith("AWS4-HMAC-SHA256") === true;
}

/** The key in a header's value, without any "Bearer". */
export function withoutScheme(value: string | string[] | null | undefined): string | undefined {
  return value?.toString().replace(/^bearer\s+/i, "");
}
