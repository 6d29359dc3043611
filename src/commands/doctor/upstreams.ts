import { makerAt, providerById } from "../../catalogue/providers.ts";
import { routabilityOf } from "../../hosts/opencode/models/routability.ts";
import { PROVIDER_ID } from "../../hosts/opencode/names.ts";
import type { UpstreamAccess } from "../../hosts/opencode/v1/upstream.ts";
import { fields } from "../../values.ts";
import type { ModelView } from "../shared/host/view.ts";
import type { UserSituation } from "../shared/situation.ts";
import { plainAddress } from "../shared/upstream-access.ts";
import { type Finding, fail } from "./finding.ts";

/** Whose address and key these are: the proxy's, the `jev-router` provider's, or one of the user's own providers'. */
type UpstreamOwner = "proxy" | "plugin" | "provider";

export interface UpstreamToCheck extends UpstreamAccess {
  readonly owner: UpstreamOwner;
  /** The provider's id in OpenCode. */
  readonly provider?: string;
  /** The models that are routed there: each id on the wire, and the id by which it is recognised. */
  readonly models: readonly { readonly wireId: string; readonly knownAs: string }[];
}

export const FIXES: Readonly<Record<UpstreamOwner, { readonly key: string; readonly address: string }>> = {
  proxy: {
    key: "Set UPSTREAM_API_KEY to a current key for it.",
    address: "Start it, or correct UPSTREAM_BASE_URL.",
  },
  plugin: {
    key: "Set upstreamApiKey to a current key for it.",
    address: "Start it, or correct upstreamBaseURL.",
  },
  provider: {
    key: "Give that provider a current key in OpenCode.",
    address: "Start it, or correct that provider's baseURL.",
  },
};

/** These packages build the address, or get a token, in ways of their own. */
const OPAQUE_PACKAGE = /azure|copilot|vertex|bedrock/;

/** Each upstream that `routed` models go to, or a note where only the host can reach it. */
export function pluginUpstreams(
  situation: UserSituation,
  routed: readonly ModelView[],
): (UpstreamToCheck | Finding)[] {
  const groups = Map.groupBy(routed, ({ provider, baseUrl }) =>
    provider === PROVIDER_ID ? provider : `${provider} ${baseUrl}`,
  );
  const own = groups.get(PROVIDER_ID) ?? [];
  groups.delete(PROVIDER_ID);
  return [
    ...routerUpstream(situation, own),
    ...[...groups.values()].flatMap((models) => providerUpstream(situation, models)),
  ];
}

function unchecked(provider: string): Finding {
  return { status: "note", text: `${provider} is not checked, as only OpenCode has its address or login.` };
}

function modelsToCheck(models: readonly ModelView[]): UpstreamToCheck["models"] {
  return [...new Map(models.map((model) => [model.wireId, model])).values()].flatMap((model) => {
    const routability = routabilityOf(model);
    return routability.routable ? { wireId: model.wireId, knownAs: routability.knownAs } : [];
  });
}

/** It is also checked if the user has set it up for the picker alone. */
function routerUpstream(
  { routerUpstream: own, settings, config }: UserSituation,
  models: readonly ModelView[],
): (UpstreamToCheck | Finding)[] {
  const setUp = settings?.upstreamBaseURL ?? settings?.upstreamApiKey ?? fields(config.provider)[PROVIDER_ID];
  if (!settings || (models.length === 0 && !setUp)) return [];
  if (own.kind === "unusable") return [{ status: "FAIL", text: own.error.message }];
  return [
    own.kind === "known"
      ? { ...own.access, owner: "plugin", models: modelsToCheck(models) }
      : unchecked(PROVIDER_ID),
  ];
}

function providerUpstream(
  { view }: UserSituation,
  models: readonly ModelView[],
): (UpstreamToCheck | Finding)[] {
  const [first] = models;
  if (!first) return [];
  const { provider, apiKey, headers = {} } = first;
  // OpenCode 1 leaves a maker's own address to its package, which also reads a variable for it.
  const maker = providerById(provider)?.makersHosts?.[0];
  const baseUrl =
    first.baseUrl ?? (maker && (process.env[`${provider.toUpperCase()}_BASE_URL`] || `https://${maker}/v1`));
  const needsHost = fields(view.logins[provider]).type === "oauth" || OPAQUE_PACKAGE.test(first.package);
  // OpenCode fills in a `${NAME}` only as it sends.
  if (!baseUrl || baseUrl.includes("${") || needsHost) return [unchecked(provider)];
  const address = plainAddress(baseUrl);
  if (!address)
    return [
      fail(
        `The baseURL of ${provider} is not an http:// or https:// URL.`,
        "Correct it in OpenCode's configuration.",
      ),
    ];
  if (!apiKey && (!view.models || makerAt(new URL(address).hostname))) return [unchecked(provider)];
  return [{ owner: "provider", provider, baseUrl: address, apiKey, headers, models: modelsToCheck(models) }];
}
