import type { Tier } from "../../auto/tiers.ts";
import { UserFacingError } from "../../errors.ts";
import { isOn } from "../../hosts/opencode/config/files.ts";
import {
  formatName,
  isAuto,
  isRouted,
  type ModelName,
  tierModel,
} from "../../hosts/opencode/models/names.ts";
import { effortIn, whatIsWanted } from "../../hosts/opencode/models/resolve-request.ts";
import { routabilityOf } from "../../hosts/opencode/models/routability.ts";
import { PROVIDER_ID, VARIANT } from "../../hosts/opencode/names.ts";
import { resolveBounds } from "../../hosts/opencode/steering/resolve-bounds.ts";
import type { UpstreamAccess } from "../../hosts/opencode/v1/upstream.ts";
import { whichEffort } from "../../routing/decide/which-effort.ts";
import { type Effort, isEffort } from "../../routing/effort.ts";
import { boundsOfAgent } from "../../settings/agents.ts";
import { matchesRoute } from "../../settings/route.ts";
import type { Settings } from "../../settings/settings.ts";
import { type AgentView, type HostView, type ModelView, modelKey } from "./ask-opencode.ts";
import { pluginUpstream } from "./target.ts";
import type { UserSetup } from "./user-setup.ts";

/** All that decides whether a prompt is routed. */
export interface UserSituation {
  readonly view: HostView;
  readonly setup: UserSetup;
  /** The plugin's settings, as they are or as they are about to be. Absent without the plugin. */
  readonly settings: Settings | undefined;
  /** Where `jev-router` models go, or why they cannot. Absent if they use a login of OpenCode 2's. */
  readonly upstream: UpstreamAccess | UserFacingError | undefined;
}

/** What would become of a prompt. */
export interface PromptForecast {
  /** `left_out`: it could be routed, but nothing asks for that. `blocked`: something does, in vain. */
  readonly kind: "routed" | "pinned" | "left_out" | "not_routed" | "blocked" | "cannot_run" | "unknown";
  /** One sentence, with the model as its subject. */
  readonly text: string;
  readonly fix?: string | undefined;
  /** These two are present if it passes through the router. */
  readonly model?: ModelView;
  readonly ownEffort?: Effort;
  /** The rules go mostly by tool calls, and Claude's effort cannot change after one. */
  readonly changesLittle?: boolean;
}

export async function situationOf(
  view: HostView,
  setup: UserSetup,
  settings: Settings | undefined,
): Promise<UserSituation> {
  const upstream =
    settings && (await pluginUpstream(setup.providers, settings, view.logins).catch(unlessLoginServes));
  return { view, setup, settings, upstream };

  function unlessLoginServes(error: unknown): UserFacingError | undefined {
    if (!(error instanceof UserFacingError)) throw error;
    const lacksKey = error.code === "no_key" || error.code === "login_only";
    const hasOpenAI = [...view.models.values()].some(({ provider }) => provider === "openai");
    return lacksKey && view.generation === 2 && hasOpenAI ? undefined : error;
  }
}

/** The model that an agent runs on, as `opencode run` picks it. That drops the variant of the default model. */
export function modelFor({ model }: HostView, agent: AgentView | undefined): ModelName | undefined {
  return agent?.model ?? (model && { provider: model.provider, id: model.id });
}

/** The model that Auto runs for a tier. */
export function modelForTier({ settings, upstream }: UserSituation, tier: Tier): ModelName {
  const loginOnly = upstream instanceof UserFacingError && upstream.code === "login_only";
  return tierModel(tier, settings?.auto.models[tier], loginOnly);
}

/** Puts what OpenCode has told us through the functions that the plugin decides with. */
export function forecast(situation: UserSituation, name: ModelName, agent?: AgentView): PromptForecast {
  const { view, settings, upstream } = situation;
  const subject = formatName(name);
  const because = (kind: PromptForecast["kind"], why: string, fix: string): PromptForecast => ({
    kind,
    text: `${subject} ${kind === "cannot_run" ? "cannot run" : "is not routed"}, because ${why}.`,
    fix,
  });
  if (!settings && isRouted(name) && (name.provider === PROVIDER_ID || view.generation === 2))
    return because("cannot_run", "the plugin is not loaded", RUN_INIT);
  if (isAuto(name)) {
    const medium = modelForTier(situation, "medium");
    const pin = isRouted(medium) && isEffort(name.variant) ? name.variant : undefined;
    const outcome = forecast(situation, { ...medium, variant: pin ?? medium.variant }, agent);
    return { ...outcome, text: `Under Auto, ${outcome.text}` };
  }
  if (name.provider === PROVIDER_ID && upstream instanceof UserFacingError)
    return because("cannot_run", "it has no upstream that it can use", upstream.message);
  if (name.provider === PROVIDER_ID && !view.hasPlugin)
    return { kind: "unknown", text: `${subject} can be checked once OpenCode has loaded the plugin.` };

  const model = view.models.get(modelKey(name));
  if (!model)
    return because(
      "cannot_run",
      "OpenCode does not offer it",
      'Check its spelling against "opencode models", your login, and enabled_providers.',
    );
  const { variant = "default" } = name;
  const hasVariant = variant === "default" || variant === VARIANT || Object.hasOwn(model.variants, variant);
  // OpenCode 1 ignores a variant that a model lacks.
  if (!hasVariant && view.generation === 2)
    return because("cannot_run", `it has no variant "${variant}"`, "Remove or correct that variant.");
  if (!settings) return because("not_routed", "the plugin is not loaded", RUN_INIT);
  if (!settings.enabled)
    return because("not_routed", "routing is turned off", "Remove enabled (JEV_ENABLED) to turn it on.");

  const inRoute = matchesRoute(settings.route, model.provider, model.id);
  const unroutable = inRoute || isRouted(name) ? "blocked" : "not_routed";
  const routability = routabilityOf(model);
  if (!routability.routable)
    return because(
      unroutable,
      routability.why,
      "Pick another model, or leave this one out of the option route.",
    );
  const obstacle = obstacleTo(model, view);
  if (obstacle) return because(unroutable, obstacle.why, obstacle.fix);

  const selection = {
    provider: model.provider,
    variant: hasVariant ? variant : undefined,
    side: false,
    variantEffort: effortIn(model.variants[variant]),
    configured: effortIn(agent?.options, model.ownOptions),
  };
  const { intent, hostEffort, effortIsTyped } = whatIsWanted(selection, inRoute);
  if (intent.kind !== "route")
    return because(
      "left_out",
      "the option route does not cover it",
      `Set route, or pick the variant "${VARIANT}".`,
    );

  const { own, range, typed } = whichEffort({
    model: routability.model,
    stated: hostEffort,
    statedIsTyped: effortIsTyped,
    baseEffort: settings.baseEffort,
    bounds: resolveBounds(settings.bounds, boundsOfAgent(settings.agents, agent?.name), {}, false),
  });
  if (!isEffort(own))
    return because("not_routed", `the router does not know its effort "${own}"`, "Configure another effort.");
  if (typed) {
    const by = agent?.model?.variant === variant ? `agent.${agent.name}` : "its variant";
    return { kind: "pinned", text: `${subject} is pinned at ${own} by ${by}.`, model, ownEffort: own };
  }
  if (settings.shadow)
    return because("not_routed", "shadow only logs what would be chosen", "Remove shadow to route it.");
  const changesLittle = routability.family.name === "claude" && settings.classifier === "rules";
  const choice = range.length > 1 ? `range ${range[0]} to ${range.at(-1)}` : `always ${range[0]}`;
  const text = `${subject} is routed${changesLittle ? ", but little will change" : ""}. Own effort ${own}, ${choice}.`;
  return { kind: "routed", text, model, ownEffort: own, changesLittle };
}

export const RUN_INIT = 'Run the command "init".';

/** What keeps updates from a model although its package could carry them. `why` completes "…, because …". */
export function obstacleTo(
  model: ModelView,
  { generation, logins }: HostView,
): { why: string; fix: string } | undefined {
  const loggedIn = logins[model.provider] !== undefined;
  if (model.refusesUpdates)
    return {
      why: 'the login "Sign in with ChatGPT" takes no effort updates',
      fix: 'Run "opencode auth login", and choose "Codex browser (legacy)", "Codex device code (legacy)" or an API key.',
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
