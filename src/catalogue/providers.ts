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
];

/** Every header in which a client may send its key. */
export const KEY_HEADERS: readonly string[] = [...new Set(PROVIDERS.map(({ keyHeader }) => keyHeader))];

export function providerById(id: string): Provider | undefined {
  return PROVIDERS.find((provider) => provider.id === id);
}

/** The provider that serves its own models at `hostname`, or at a regional name under it. */
export function makerAt(hostname: string): Provider | undefined {
  return PROVIDERS.find(({ makersHosts }) =>
    makersHosts?.some((host) => `.${hostname}`.endsWith(`.${host}`)),
  );
}
