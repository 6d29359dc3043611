import { TIERS } from "../../auto/tiers.ts";
import { FAMILIES } from "../../catalogue/families.ts";
import { modelOf } from "../../catalogue/models.ts";
import { makerAt, providerById } from "../../catalogue/providers.ts";
import { errorLabel, UserFacingError } from "../../errors.ts";
import { stripsUpdates } from "../../hosts/fetch/strip-check.ts";
import type { Transport } from "../../hosts/fetch/transport.ts";
import { type ModelDescription, recognise } from "../../hosts/opencode/models/routability.ts";
import { PROVIDER_ID } from "../../hosts/opencode/names.ts";
import { storedLogins } from "../../hosts/opencode/v1/stored-logins.ts";
import type { UpstreamAccess } from "../../hosts/opencode/v1/upstream.ts";
import { createUpstream, type Upstream } from "../../hosts/proxy/upstream.ts";
import type { Settings } from "../../settings/settings.ts";
import { SettingsError } from "../../settings/table.ts";
import { array, fields, parseFields, string } from "../../values.ts";
import { createEndpoints } from "../../wires/registry.ts";
import type { ModelView } from "../shared/ask-opencode.ts";
import { type Finding, fail, note, ok, usesAuto } from "../shared/findings.ts";
import { forecast, modelFor, modelForTier, type UserSituation } from "../shared/forecast.ts";
import { plainAddress, pluginUpstream, providerHeaders } from "../shared/target.ts";
import type { UserSetup } from "../shared/user-setup.ts";

interface UpstreamToCheck extends UpstreamAccess {
  /** Whose address and key these are: the proxy's, the `jev-router` provider's, or one of the user's own providers'. */
  readonly owner: keyof typeof NAMES;
  /** The provider's id in OpenCode. */
  readonly provider?: string;
  /** The models that are routed there, if they are known. */
  readonly models: readonly CheckedModel[];
}

type CheckedModel = Pick<ModelDescription, "id" | "wireId">;

const NAMES = {
  proxy: { key: "UPSTREAM_API_KEY", address: "UPSTREAM_BASE_URL" },
  plugin: { key: "upstreamApiKey", address: "upstreamBaseURL" },
  provider: { key: "that provider's key in OpenCode", address: "that provider's baseURL" },
};
const WAIT_MS = 10_000;
/** These packages build the address, or get a token, in ways of their own. */
const OPAQUE_PACKAGE = /azure|copilot|vertex|bedrock/;

/** Checks each upstream that some agent, or Auto, is routed to. Without a `situation`, only `jev-router`'s is known. */
export async function checkPluginUpstreams(
  setup: UserSetup,
  settings: Settings,
  situation: UserSituation | undefined,
): Promise<Finding[]> {
  const routed = situation ? routedModels(situation) : [];
  const own = routed.filter(({ provider }) => provider === PROVIDER_ID);
  const others = Map.groupBy(
    routed.filter((model) => !own.includes(model)),
    ({ provider, baseUrl }) => `${provider} ${baseUrl}`,
  );
  const findings: Finding[] = [];
  // It is also checked if the user has set it up for the picker alone.
  if (
    own.length > 0 ||
    (settings.upstreamBaseURL ?? settings.upstreamApiKey ?? setup.providers[PROVIDER_ID])
  ) {
    const access = situation
      ? situation.upstream
      : await pluginUpstream(setup.providers, settings, storedLogins()).catch((error: Error) => error);
    // Only OpenCode knows whether a login would serve in place of a key.
    if (access instanceof Error) findings.push((situation ? fail : note)(access.message));
    else if (access) findings.push(...(await checkUpstream({ ...access, owner: "plugin", models: own })));
    else findings.push(...unchecked(PROVIDER_ID));
  }
  for (const models of others.values()) findings.push(...(await checkProvider(models, situation)));
  return findings;
}

function routedModels(situation: UserSituation): ModelView[] {
  const { view } = situation;
  const tiers = usesAuto(situation) ? TIERS.map((tier) => modelForTier(situation, tier)) : [];
  const names = [...view.agents.flatMap((agent) => modelFor(view, agent) ?? []), ...tiers];
  return [...new Set(names.flatMap((name) => forecast(situation, name).model ?? []))];
}

function unchecked(provider: string): Finding[] {
  return [note(`${provider} is not checked, as only OpenCode has its address or login.`)];
}

async function checkProvider(
  models: readonly ModelView[],
  situation: UserSituation | undefined,
): Promise<Finding[]> {
  const [first] = models;
  if (!first) return [];
  const { provider, apiKey, headers = {} } = first;
  // OpenCode 1 leaves a maker's own address to its package, which also reads a variable for it.
  const maker = providerById(provider)?.makersHosts?.[0];
  const baseUrl =
    first.baseUrl ?? (maker && (process.env[`${provider.toUpperCase()}_BASE_URL`] || `https://${maker}/v1`));
  const needsHost =
    fields(situation?.view.logins[provider]).type === "oauth" || OPAQUE_PACKAGE.test(first.package);
  // OpenCode fills in a `${NAME}` only as it sends.
  if (!baseUrl || baseUrl.includes("${") || needsHost) return unchecked(provider);
  const address = plainAddress(baseUrl);
  if (!address) return [fail(`The baseURL of ${provider} is not an http:// or https:// URL. Correct it.`)];
  if (!apiKey && makerAt(new URL(address).hostname)) return unchecked(provider);
  return checkUpstream({ owner: "provider", provider, baseUrl: address, apiKey, headers, models });
}

/** Checks that an upstream answers and takes the key, and that a gateway passes updates on. */
export async function checkUpstream(target: UpstreamToCheck): Promise<Finding[]> {
  const { baseUrl, apiKey, owner, models } = target;
  const isMaker = makerAt(new URL(baseUrl).hostname) !== undefined;
  const limits = { headerTimeoutMs: WAIT_MS, idleTimeoutMs: WAIT_MS };
  const upstream = createUpstream({ upstreamBaseURL: baseUrl, upstreamApiKey: apiKey, ...limits });
  try {
    // Many gateways list no models, and the check for updates tries the key as well.
    const listing = isMaker || models.length === 0 ? await listModels(upstream, target) : undefined;
    const failure = listing && failureOf(listing.status, target);
    if (failure) return [failure];
    const checked = models.length > 0 ? models : cheapestOfEachFamily(listing?.ids ?? []);
    if (!isMaker && checked.length > 0)
      return await Promise.all(checked.map((model) => checkUpdatesArrive(upstream, target, model)));
    if (isMaker) return [ok(`${baseUrl} ${listing?.status === 200 ? "accepts the key" : "is reachable"}.`)];
    return [
      note(
        `${baseUrl} is reachable, but lists no model to check with (${listing?.status}).`,
        `Check that the URL ends in /v1. ${howToKnow(target)}`,
      ),
    ];
  } catch (error) {
    if (error instanceof SettingsError)
      return [fail(error.message, "Correct it in OpenCode's configuration.")];
    return [
      fail(
        error instanceof UserFacingError ? error.message : `${baseUrl} broke off (${errorLabel(error)}).`,
        `Start it, or correct ${NAMES[owner].address}.`,
      ),
    ];
  } finally {
    await upstream.close();
  }
}

/** Asking for the list tries the key at no cost. */
async function listModels(
  upstream: Upstream,
  target: UpstreamToCheck,
): Promise<{ status: number; ids: string[] }> {
  const response = await upstream.send({
    method: "GET",
    path: "/models",
    headers: {
      ...providerHeaders(target),
      ...(target.baseUrl.includes("anthropic") && { "anthropic-version": "2023-06-01" }),
    },
    body: [],
    signal: AbortSignal.timeout(3 * WAIT_MS),
    uncompressed: true,
  });
  const listed = array(parseFields(await response.text())?.data);
  return { status: response.status, ids: listed.flatMap((each) => string(fields(each).id) ?? []) };
}

function failureOf(status: number, { baseUrl, apiKey, owner }: UpstreamToCheck): Finding | undefined {
  if (status >= 500) return fail(`The upstream ${baseUrl} is failing (${status}).`, "Check that service.");
  // A provider's key may be restricted to some calls.
  const isRefused = status === 401 || (status === 403 && owner !== "provider");
  // Without a key, the proxy forwards each client's, and a provider's package may find one.
  if (!isRefused || (!apiKey && owner !== "plugin")) return undefined;
  return fail(
    `The upstream ${baseUrl} ${apiKey ? "rejected its key" : "wants a key"} (${status}).`,
    `Set ${NAMES[owner].key} to a current key for it.`,
  );
}

/** A gateway that strips the check's update answers it, and that is paid for. */
function cheapestOfEachFamily(ids: readonly string[]): CheckedModel[] {
  const price = (id: string): number => modelOf(id)?.prices?.output ?? Number.MAX_VALUE;
  const sorted = ids.toSorted((a, b) => price(a) - price(b));
  return Object.values(FAMILIES)
    .flatMap(({ model }) => sorted.find((id) => model(id)) ?? [])
    .map((id) => ({ id, wireId: id }));
}

/** Rejects if the gateway cannot be reached. */
async function checkUpdatesArrive(
  upstream: Upstream,
  target: UpstreamToCheck,
  model: CheckedModel,
): Promise<Finding> {
  const { baseUrl, apiKey, provider, owner } = target;
  const { wireId } = model;
  const isGpt = recognise(model)?.family.name === "gpt";
  const findEndpoint = createEndpoints();
  const endpointAt = (path: string) =>
    findEndpoint(new URL(baseUrl + path), { provider, credential: apiKey });
  // A provider that takes updates on Chat Completions is reached that way. `jev-router` always speaks Responses.
  const viaChat = owner !== "plugin" && endpointAt("/chat/completions");
  const path = viaChat ? "/chat/completions" : isGpt ? "/responses" : "/messages";
  const wire = endpointAt(path)?.wire;
  const headers = new Headers(providerHeaders(target));
  headers.set("content-type", "application/json");
  if (path === "/messages") headers.set("anthropic-version", "2023-06-01");

  // `stripsUpdates` does not say why it could not tell.
  let sent: Promise<Response> | undefined;
  const transport: Transport = (replacement) => {
    sent = upstream.send({
      method: "POST",
      path,
      headers: { ...Object.fromEntries(headers), ...replacement?.headers },
      body: replacement?.pieces ?? [],
      signal: replacement?.signal ?? new AbortController().signal,
      uncompressed: true,
    });
    return sent;
  };
  const strips =
    wire && (await stripsUpdates({ url: new URL(baseUrl + path), headers, wire, model: wireId, transport }));
  const status = await sent?.then((response) => response.status, unlessUnreachable);

  if (strips === false) return ok(`${baseUrl} does not strip effort updates to ${wireId}.`);
  if (strips)
    return fail(
      `${baseUrl} removes effort updates before they reach ${wireId}, so every step runs at your own effort.`,
      "Update that gateway, or go to the provider directly.",
    );
  const text = `${baseUrl} answered ${status ?? "nothing in time"}, so it may or may not strip effort updates to ${wireId}.`;
  return failureOf(status ?? 0, target) ?? note(text, howToKnow(target));
}

/** A slow answer is no fault of the set-up. */
function unlessUnreachable(error: unknown): undefined {
  if (error instanceof UserFacingError && error.code === "upstream_unavailable") throw error;
  return undefined;
}

/** `cache-check` can reach the proxy's upstream and that of `jev-router`, but none of the user's own providers. */
function howToKnow({ owner, apiKey }: UpstreamToCheck): string {
  const flags = owner === "proxy" ? ` --proxy${apiKey ? "" : " --key-env <name>"}` : "";
  const now =
    owner === "provider" ? "" : ` To know now for GPT, run the command "cache-check --live${flags}".`;
  return `The router checks for stripped updates once a week, and tells you.${now}`;
}
