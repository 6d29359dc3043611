import { gptModel } from "../../catalogue/models.ts";
import { UserFacingError } from "../../errors.ts";
import { stripsUpdates } from "../../hosts/fetch/strip-check.ts";
import type { Transport } from "../../hosts/fetch/transport.ts";
import type { Upstream } from "../../hosts/proxy/upstream.ts";
import { createEndpoints } from "../../wires/registry.ts";
import { providerHeaders } from "../shared/upstream-access.ts";
import { type Finding, fail, note, ok } from "./finding.ts";
import { FIXES, type UpstreamToCheck } from "./upstreams.ts";

type CheckedModel = UpstreamToCheck["models"][number];

/** Asks a gateway, for each model, whether updates get through. Rejects if it cannot be reached. */
export async function checkUpdatesArrive(upstream: Upstream, target: UpstreamToCheck): Promise<Finding[]> {
  if (target.models.length === 0)
    return [
      note(`${target.baseUrl} lists no model to check for stripped updates with.`, cacheCheckHint(target)),
    ];
  return Promise.all(target.models.map((model) => checkModel(upstream, target, model)));
}

async function checkModel(
  upstream: Upstream,
  target: UpstreamToCheck,
  { wireId, knownAs }: CheckedModel,
): Promise<Finding> {
  const { baseUrl, apiKey, provider, owner } = target;
  const isGpt = gptModel(knownAs) !== undefined;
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

  if (strips === false)
    return ok(`${baseUrl} passes effort updates on to ${wireId}, or refuses them openly.`);
  if (strips)
    return fail(
      `${baseUrl} removes effort updates before they reach ${wireId}, so every step runs at your own effort.`,
      "Update that gateway, or go to the provider directly.",
    );
  if (status === 401 && apiKey)
    return fail(`The upstream ${baseUrl} rejected its key (401).`, FIXES[owner].key);
  const text = `${baseUrl} answered ${status ?? "nothing in time"}, which does not tell whether it passes effort updates on to ${wireId}.`;
  return note(text, isGpt && owner !== "provider" ? cacheCheckHint(target) : CHECKED_IN_USE);
}

/** A slow answer is no fault of the set-up. */
function unlessUnreachable(error: unknown): undefined {
  if (error instanceof UserFacingError && error.code === "upstream_unavailable") throw error;
  return undefined;
}

const CHECKED_IN_USE = "The router checks that by itself once a week, and tells you if it does not.";

/** `cache-check` can reach the proxy's upstream and that of `jev-router`, but none of the user's own providers. */
function cacheCheckHint({ owner, apiKey }: UpstreamToCheck): string {
  const flags = owner === "proxy" ? ` --proxy${apiKey ? "" : " --key-env <name>"}` : "";
  return `${CHECKED_IN_USE} To know now, run the command "cache-check --live${flags}".`;
}
