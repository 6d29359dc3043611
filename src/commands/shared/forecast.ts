import type { Tier } from "../../auto/tiers.ts";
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
import { type EffortChoices, whichEffort } from "../../routing/decide/which-effort.ts";
import { type Effort, isEffort } from "../../routing/effort.ts";
import { boundsOfAgent } from "../../settings/agents.ts";
import { matchesRoute } from "../../settings/route.ts";
import { type Cause, findModel, obstacleTo } from "./find-model.ts";
import type { AgentView, HostView, ModelView } from "./host/view.ts";
import type { UserSituation } from "./situation.ts";

/** What would become of a prompt. */
export type PromptForecast =
  | {
      readonly kind: "routed";
      readonly model: ModelView;
      readonly efforts: EffortChoices;
      /** The rules go mostly by tool calls, and Claude's effort cannot change after one. */
      readonly changesLittle: boolean;
    }
  /** It passes through the router, at the effort of a variant. */
  | { readonly kind: "pinned"; readonly model: ModelView; readonly effort: Effort; readonly by: string }
  /** It runs as it does without the plugin. `asked`: the set-up calls for routing it. */
  | ({ readonly kind: "not_routed"; readonly asked: boolean } & Cause)
  | ({ readonly kind: "cannot_run" } & Cause)
  /** The files do not tell, and the host was not asked. */
  | { readonly kind: "unknown" };

/** The model that an agent runs on, as `opencode run` picks it. That drops the variant of the default model. */
export function modelFor({ model }: HostView, agent: AgentView | undefined): ModelName | undefined {
  return agent?.model ?? (model && { provider: model.provider, id: model.id });
}

/** The model that Auto runs for a tier. */
export function modelForTier({ settings, routerUpstream }: UserSituation, tier: Tier): ModelName {
  const loginOnly = routerUpstream.kind === "unusable" && routerUpstream.error.code === "login_only";
  return tierModel(tier, settings?.auto.models[tier], loginOnly);
}

export function forecast(situation: UserSituation, name: ModelName, agent?: AgentView): PromptForecast {
  const { view, settings, routerUpstream } = situation;
  const found = findModel(situation, name);
  if (found.kind === "unknown") return found;
  if (found.kind === "missing") return { ...found, kind: "cannot_run" };
  if (isAuto(name)) {
    const medium = modelForTier(situation, "medium");
    const pin = isRouted(medium) && isEffort(name.variant) ? name.variant : undefined;
    return forecast(situation, { ...medium, variant: pin ?? medium.variant }, agent);
  }

  const { model } = found;
  const { provider } = model;
  if (provider === PROVIDER_ID && routerUpstream.kind === "unknown") return routerUpstream;
  if (provider === PROVIDER_ID && routerUpstream.kind === "unusable")
    return {
      kind: "cannot_run",
      why: `${PROVIDER_ID} has no upstream that it can use`,
      fix: routerUpstream.error.message,
    };

  const variant = variantOn(model, name.variant, situation);
  // OpenCode 1 ignores a variant that a model lacks.
  if (variant !== name.variant && name.variant !== "default" && view.generation === 2 && view.models)
    return {
      kind: "cannot_run",
      why: `it has no variant "${name.variant}"`,
      fix: "Remove or correct that variant.",
    };
  if (!settings)
    return {
      kind: "not_routed",
      asked: false,
      why: "the plugin is not loaded",
      fix: 'Run the command "init".',
    };
  if (!settings.enabled)
    return {
      kind: "not_routed",
      asked: false,
      why: "routing is turned off",
      fix: "Remove enabled (JEV_ENABLED) to turn it on.",
    };

  const inRoute = matchesRoute(settings.route, provider, model.id);
  const asked = inRoute || isRouted(name);
  const routability = routabilityOf(model);
  if (!routability.routable)
    return {
      kind: "not_routed",
      asked,
      why: routability.why,
      fix: "Pick a model that can be routed, or leave this one out of the option route.",
    };
  const obstacle = obstacleTo(model, view);
  if (obstacle) return { kind: "not_routed", asked, ...obstacle };

  const selection = {
    provider,
    variant,
    side: false,
    variantEffort: effortIn(model.variants[`${variant}`]),
    configured: effortIn(agent?.options, model.ownOptions),
  };
  const { intent, hostEffort, effortIsTyped } = whatIsWanted(selection, inRoute);
  if (intent.kind !== "route")
    return {
      kind: "not_routed",
      asked,
      why: settings.route ? "the option route does not cover it" : "the option route is not set",
      fix: `Set route, or pick the variant "${VARIANT}".`,
    };

  const efforts = whichEffort({
    model: routability.model,
    stated: hostEffort,
    statedIsTyped: effortIsTyped,
    baseEffort: settings.baseEffort,
    bounds: resolveBounds(settings.bounds, boundsOfAgent(settings.agents, agent?.name), {}, false),
  });
  if (!isEffort(efforts.own))
    return {
      kind: "not_routed",
      asked: false,
      why: `the router does not know its effort "${efforts.own}"`,
      fix: "Configure another effort to route it.",
    };
  if (efforts.typed) {
    const by = agent && agent.model?.variant === variant ? `agent.${agent.name}` : "its variant";
    return { kind: "pinned", model, effort: efforts.own, by };
  }
  if (settings.shadow)
    return {
      kind: "not_routed",
      asked: false,
      why: "shadow only logs what would be chosen",
      fix: "Remove shadow to route it.",
    };
  const changesLittle = routability.family.name === "claude" && settings.classifier === "rules";
  return { kind: "routed", model, efforts, changesLittle };
}

/** `variant`, if the model has it. A host that has yet to load the plugin will have ours where it can work. */
function variantOn(
  model: ModelView,
  variant: string | undefined,
  { view, settings }: UserSituation,
): string | undefined {
  const expected = settings && !(view.models && view.pluginOptions) && variant === VARIANT;
  return (expected && routabilityOf(model).routable) || Object.hasOwn(model.variants, `${variant}`)
    ? variant
    : undefined;
}

export function describeForecast(name: ModelName, outcome: PromptForecast): string {
  const subject = formatName(name);
  switch (outcome.kind) {
    case "routed":
      return `${subject} is routed${outcome.changesLittle ? ", but little will change" : ""}.`;
    case "pinned":
      return `${subject} is pinned at ${outcome.effort} by ${outcome.by}.`;
    case "not_routed":
      return `${subject} is not routed, because ${outcome.why}.`;
    case "cannot_run":
      return `${subject} cannot run, because ${outcome.why}.`;
    case "unknown":
      return `Only OpenCode can tell whether ${subject} is routed.`;
  }
}

/** The same for an agent, whose own effort and bounds are known. */
export function describeWithEfforts(name: ModelName, outcome: PromptForecast): string {
  if (outcome.kind !== "routed") return describeForecast(name, outcome);
  const { own, range } = outcome.efforts;
  const choice = range.length > 1 ? `range ${range[0]} to ${range.at(-1)}` : `always ${range[0]}`;
  return `${describeForecast(name, outcome)} Own effort ${own}, ${choice}.`;
}
