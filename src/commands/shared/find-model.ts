import { isAuto, type ModelName } from "../../hosts/opencode/models/names.ts";
import { PROVIDER_ID } from "../../hosts/opencode/names.ts";
import { fields } from "../../values.ts";
import { excludedBy, modelFromConfig, ownModelIds } from "./host/from-files.ts";
import { type HostView, type ModelView, modelKey } from "./host/view.ts";
import { isOn } from "./opencode-config.ts";
import type { UserSituation } from "./situation.ts";

/** `why` completes "…, because …". */
export interface Cause {
  readonly why: string;
  readonly fix: string;
}

export type FoundModel =
  | { readonly kind: "found"; readonly model: ModelView }
  | ({ readonly kind: "missing" } & Cause)
  /** The files do not tell, and the host was not asked. */
  | { readonly kind: "unknown" };

const SEE_MODELS = 'Pick a model that "opencode models" lists.';

/** The model behind a name, or why the host has none. */
export function findModel({ view, config, settings }: UserSituation, name: ModelName): FoundModel {
  const missing = (why: string, fix: string): FoundModel => ({ kind: "missing", why, fix });
  const ours = name.provider === PROVIDER_ID;
  if (ours && !settings) return missing("the plugin is not loaded", 'Run the command "init".');
  // A host that has yet to load the plugin knows nothing of its models.
  const listed = ours && !view.pluginOptions ? undefined : view.models;
  const model = listed?.get(modelKey(name));
  if (model) return { kind: "found", model };

  const setting = excludedBy(config, name);
  if (setting) return missing(`${setting} leaves it out`, `Change ${setting}, or pick another model.`);
  if (!listed) {
    if (ours && !ownModelIds(config).includes(name.id))
      return missing(
        "there is no such model",
        `The models of ${PROVIDER_ID} are ${ownModelIds(config).join(", ")}.`,
      );
    const described = modelFromConfig(config, name);
    return described ? { kind: "found", model: described } : { kind: "unknown" };
  }
  if (isAuto(name)) return missing("Auto's medium model does not exist", "Correct auto.models.medium.");
  if (![...listed.values()].some(({ provider }) => provider === name.provider))
    return missing(
      `OpenCode has no login or key for "${name.provider}"`,
      `Run "opencode auth login". ${SEE_MODELS}`,
    );
  const signedIn = fields(view.logins[name.provider]).type === "oauth";
  return missing(signedIn ? "your login offers no such model" : "there is no such model", SEE_MODELS);
}

/** What keeps updates from a model although its package could carry them: the login, or a switch of the host's. */
export function obstacleTo(model: ModelView, { generation, logins }: HostView): Cause | undefined {
  const loggedIn = logins[model.provider] !== undefined;
  if (model.refusesUpdates)
    return {
      why: "the token-sharing ChatGPT login takes no effort updates",
      fix: 'Run "opencode auth login", and choose a Codex login or an API key.',
    };
  const bearer = model.options.auth !== "sigv4" && (model.apiKey || process.env.AWS_BEARER_TOKEN_BEDROCK);
  if (model.package.includes("amazon-bedrock") && !bearer)
    return {
      why: "its requests are signed with SigV4, and so cannot be edited",
      fix: "Use a Bedrock API key (AWS_BEARER_TOKEN_BEDROCK).",
    };
  if (generation !== 1) return undefined;
  if (model.package === "@ai-sdk/github-copilot" && !loggedIn && !model.keyVariable)
    return {
      why: "with only a configured key Copilot is reached through the Chat Completions API, which carries no effort updates",
      fix: 'Run "opencode auth login", or set GITHUB_TOKEN.',
    };
  if (model.provider === "openai" && loggedIn && isOn(process.env.OPENCODE_EXPERIMENTAL_WEBSOCKETS))
    return {
      why: "OPENCODE_EXPERIMENTAL_WEBSOCKETS sends its requests around the router",
      fix: "Unset that variable.",
    };
  return undefined;
}
