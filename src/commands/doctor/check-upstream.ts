import { FAMILIES } from "../../catalogue/families.ts";
import { modelOf } from "../../catalogue/models.ts";
import { makerAt } from "../../catalogue/providers.ts";
import { createUpstream, type Upstream } from "../../hosts/proxy/upstream.ts";
import { SettingsError } from "../../settings/table.ts";
import { array, fields, parseFields, string } from "../../values.ts";
import { providerHeaders } from "../shared/upstream-access.ts";
import { checkUpdatesArrive } from "./check-updates.ts";
import { type Finding, fail, note, ok } from "./finding.ts";
import { FIXES, type UpstreamToCheck } from "./upstreams.ts";

const WAIT_MS = 10_000;

/** Checks that an upstream answers and takes the key, and that a gateway passes updates on. */
export async function checkUpstream(target: UpstreamToCheck): Promise<Finding[]> {
  const { baseUrl, apiKey, owner } = target;
  const isMaker = makerAt(new URL(baseUrl).hostname) !== undefined;
  const limits = { headerTimeoutMs: WAIT_MS, idleTimeoutMs: WAIT_MS };
  const upstream = createUpstream({ upstreamBaseURL: baseUrl, upstreamApiKey: apiKey, ...limits });
  try {
    // Many providers list no models, or not under this key. The check for updates tries the key as well.
    const listing = owner === "provider" && !isMaker ? undefined : await listModels(upstream, target);
    const findings = listing ? [describeListing(listing.status, target)] : [];
    if (isMaker || findings.some(({ status }) => status === "FAIL")) return findings;
    const models = target.models.length > 0 ? target.models : cheapestOfEachFamily(listing?.ids ?? []);
    return [...findings, ...(await checkUpdatesArrive(upstream, { ...target, models }))];
  } catch (error) {
    if (error instanceof SettingsError)
      return [fail(error.message, "Correct it in OpenCode's configuration.")];
    return [fail(`The upstream is unreachable. ${(error as Error).message}`, FIXES[owner].address)];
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

function describeListing(status: number, { baseUrl, apiKey, owner }: UpstreamToCheck): Finding {
  // A proxy without a key forwards each client's.
  const forwarded = owner === "proxy" && !apiKey;
  // A provider's key may be restricted to model calls.
  const refused = status === 401 || (status === 403 && owner !== "provider");
  if (refused && !forwarded)
    return fail(
      `The upstream ${baseUrl} ${apiKey ? "rejected its key" : "wants a key"} (${status}).`,
      FIXES[owner].key,
    );
  if (status >= 500) return fail(`The upstream ${baseUrl} is failing (${status}).`, "Check that service.");
  if (!refused && status !== 200)
    return note(
      `${baseUrl}/models answers ${status}, so the key is unchecked.`,
      "Check that the URL ends in /v1.",
    );
  return ok(
    forwarded
      ? `${baseUrl} is reachable; each client brings its own credential`
      : `${baseUrl} accepts the credential`,
  );
}

/** A gateway that strips the check's update answers it, and that is paid for. */
function cheapestOfEachFamily(ids: readonly string[]): UpstreamToCheck["models"] {
  const price = (id: string): number => modelOf(id)?.prices?.output ?? Number.MAX_VALUE;
  const sorted = ids.toSorted((a, b) => price(a) - price(b));
  return Object.values(FAMILIES)
    .flatMap(({ model }) => sorted.find((id) => model(id)) ?? [])
    .map((id) => ({ wireId: id, knownAs: id }));
}
