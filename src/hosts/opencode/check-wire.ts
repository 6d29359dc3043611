import { isSigned } from "../../catalogue/providers.ts";
import { isOptedIn, isSide } from "../../routing/call.ts";
import type { FindEndpoint } from "../../wires/registry.ts";
import { type HostRequest, noteNotRouted } from "./resolve-request.ts";
import type { Runtime } from "./runtime.ts";

/**
 * Whether a request is on a wire that carries updates, which a login can change whatever the model's package.
 * If not, the step is noted as left alone, and a user who asked for routing is told why.
 */
export function checkWire(
  { engine, leftAlone }: Runtime,
  endpointAt: FindEndpoint,
  { session, provider, model, intent }: HostRequest,
  { url, headers }: { readonly url: string | URL; readonly headers: Headers },
): boolean {
  const credential = headers.get("authorization");
  if (endpointAt(new URL(url), { provider, credential })) return true;
  if (isSide(intent)) return false;
  leftAlone(session, undefined);
  if (isOptedIn(intent)) noteNotRouted(engine.notices, `${provider}/${model}`, whyNoWire(url, credential));
  return false;
}

function whyNoWire(url: string | URL, credential: string | null): string {
  if (isSigned({ credential }))
    return "its requests are signed with SigV4 and so cannot be edited, unlike those with a Bedrock API key";
  const api = String(url).includes("/chat/completions") ? "the Chat Completions API" : "another API";
  return `with this login it is reached through ${api}, which carries no effort updates`;
}
