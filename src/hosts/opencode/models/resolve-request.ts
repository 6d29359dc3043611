import { wireOfPackage } from "../../../catalogue/opencode-packages.ts";
import type { RequestContext } from "../../../log/to-record.ts";
import { type Call, isOptedIn } from "../../../routing/call.ts";
import { isEffort } from "../../../routing/effort.ts";
import type { Notices } from "../../../routing/notices.ts";
import { matchesRoute, type Route } from "../../../settings/route.ts";
import { fields } from "../../../values.ts";
import { PROVIDER_ID, VARIANT } from "../names.ts";
import { type ModelDescription, routabilityOf } from "./routability.ts";

export interface ResolvedRequest extends HostWishes {
  /** The id by which the model is recognised, if it is. */
  readonly knownAs?: string | undefined;
}

/** What either generation knows about a request. */
export interface HostRequest extends RequestContext, ResolvedRequest {
  readonly session: string;
  readonly provider: string;
  /** The model's id in the host. */
  readonly model: string;
}

/**
 * What the router is to do with a request for `model`. Yields nothing for one that must not pass through the
 * router at all, and then tells the user if they have asked for routing.
 */
export function resolveRequest(
  model: ModelDescription,
  selection: Selection,
  route: Route | undefined,
  notices: Notices | undefined,
): ResolvedRequest | undefined {
  const inRoute = matchesRoute(route, model.provider, model.id);
  const routability = routabilityOf(model);
  if (routability.routable) return { ...whatIsWanted(selection, inRoute), knownAs: routability.knownAs };
  // Our own provider's requests always pass through, and the log says why one is unroutable.
  if (model.provider === PROVIDER_ID) return whatIsWanted(selection, false);

  if (notices && (inRoute || selection.variant === VARIANT) && !selection.side)
    noteNotRouted(notices, `${model.provider}/${model.id}`, routability.why);
  return mayCheckHistory(model)
    ? { intent: { kind: selection.side ? "not_routed_side" : "not_routed" } }
    : undefined;
}

/** Whether the user has asked for routing on this model, and it can be routed. */
export function isRoutedModel(
  model: ModelDescription,
  variant: string | undefined,
  route: Route | undefined,
): boolean {
  const selection = { provider: model.provider, variant, side: false };
  const resolved = resolveRequest(model, selection, route, undefined);
  return resolved !== undefined && isOptedIn(resolved.intent);
}

/** Any model behind Anthropic's API may be a Claude, which needs a conversation's earlier updates put back. */
export function mayCheckHistory(model: Pick<ModelDescription, "package">): boolean {
  const wire = wireOfPackage(model.package);
  return "families" in wire && wire.families.every((family) => family === "claude");
}

export function noteNotRouted(notices: Notices, model: string, why: string): void {
  notices.raise(
    `not routed ${model}`,
    `${model} is not routed, because ${why}. It runs as it does without the plugin.`,
  );
}

/** What the user has picked and configured in the host, for one request. */
export interface Selection {
  readonly provider: string;
  readonly variant: string | undefined;
  /** The effort that the variant sets. */
  readonly variantEffort?: string | undefined;
  /** The effort that the agent, else the model is configured with. */
  readonly configured?: string | undefined;
  /** The request is for a title, a summary or a compaction. */
  readonly side: boolean;
}

/** The effort in the first of these sets of options that has one. Each provider package has its own name for it. */
export function effortIn(...layers: readonly unknown[]): string | undefined {
  return layers
    .map(fields)
    .flatMap((each) => [
      each.reasoningEffort,
      each.effort,
      fields(each.reasoning).effort,
      fields(each.output_config).effort,
    ])
    .find((each) => typeof each === "string");
}

export type HostWishes = Pick<Call, "intent" | "hostEffort" | "effortIsTyped">;

/** `inRoute`: the option `route` covers the model, and the model can be routed. */
export function whatIsWanted(
  { provider, variant, variantEffort, configured, side }: Selection,
  inRoute: boolean,
): HostWishes {
  const optedIn = inRoute || provider === PROVIDER_ID || variant === VARIANT;
  if (side) return { intent: { kind: optedIn ? "side" : "not_routed_side" } };
  const picked = variant === VARIANT ? undefined : (variantEffort ?? [variant].find(isEffort));
  return {
    intent: { kind: optedIn ? "route" : "not_routed" },
    hostEffort: picked ?? configured,
    effortIsTyped: picked !== undefined,
  };
}
