import type { IncomingMessage } from "node:http";
import { providerAt } from "../../catalogue/providers.ts";
import { RejectedRequestError } from "../../errors.ts";
import type { ProxySettings } from "../../settings/proxy.ts";
import type { Engine } from "../engine.ts";
import { createEngineFetch } from "../fetch/create-engine-fetch.ts";
import { noteChatCompletions } from "../fetch/describe-request.ts";
import type { Transport } from "../fetch/transport.ts";
import { type Allowance, countHeldBytes, decode, receive } from "./body.ts";
import { endToEnd } from "./headers.ts";
import type { Upstream } from "./upstream.ts";

/** Answers one admitted request under `/v1`, by routing it or by passing it on as it is. */
export type Relay = (
  request: IncomingMessage,
  url: URL,
  signal: AbortSignal,
  replyEnded: Promise<unknown>,
) => Promise<Response>;

export function createRelay(settings: ProxySettings, engine: Engine, upstream: Upstream): Relay {
  const routerFetch = createEngineFetch(engine);
  const newAllowance = countHeldBytes();
  const soleUser = settings.soleUser && { ...settings.soleUser, readsTags: settings.enabled };
  // With one key for all clients, they are all one account at the upstream.
  const sharedAccount = settings.upstreamApiKey && {
    upstreamCredential: settings.upstreamApiKey,
    provider: providerAt(new URL(settings.upstreamBaseURL), { credential: settings.upstreamApiKey })?.id,
  };

  const relay: Relay = async (request, url, signal, replyEnded) => {
    // Codex shapes some requests for ChatGPT only if its base URL has ChatGPT's path.
    url.pathname = url.pathname.replace(/^\/backend-api\/codex\//, "/v1/");
    const { pathname } = url;
    // URL parsing has resolved plain dot segments. An upstream may decode these, and leave its base path.
    if (!pathname.startsWith("/v1/") || /(?:\.|%2e){2}(?:%2f|%5c|;)/i.test(pathname)) {
      throw new RejectedRequestError(
        "not_found",
        "The proxy serves /v1/*, /health and /ready. End the base URL in /v1.",
        404,
      );
    }
    if (/websocket/i.test(request.headers.upgrade ?? "")) {
      throw new RejectedRequestError(
        "upgrade_required",
        "The proxy relays no WebSocket but that for voice. Use HTTP.",
        426,
      );
    }

    const allowance = newAllowance();
    try {
      return await forward(request, url, signal, allowance);
    } finally {
      // undici keeps a body until its reply ends.
      void replyEnded.then(allowance.release);
    }
  };

  /** Resolves when the reply for the client begins. From then on only undici may refer to the request's body. */
  async function forward(
    request: IncomingMessage,
    { pathname, search }: URL,
    signal: AbortSignal,
    allowance: Allowance,
  ): Promise<Response> {
    const { method = "GET" } = request;
    const route = pathname.slice("/v1".length);
    const path = route + search;
    const headers = endToEnd(request.headers);
    for (const name of settings.withheldHeaders ?? []) delete headers[name];
    const raw = await receive(request, settings.maxRequestBytes, allowance);
    const target = new URL(settings.upstreamBaseURL + path);
    const endpoint = routerFetch.endpointAt(target, {
      credential: settings.upstreamApiKey ?? request.headers.authorization,
    });
    if (!endpoint && settings.enabled) noteChatCompletions(target, raw, engine.notices);
    // A longer path that ends alike, such as `/v1/threads/<id>/messages`, belongs to another API.
    if (method !== "POST" || endpoint?.ownPath !== route)
      return upstream.send({ method, path, headers, signal, body: [raw] });

    const { "content-encoding": encoding, ...plain } = headers;
    const transport: Transport = (replacement) =>
      upstream.send({
        method,
        path,
        headers: replacement
          ? { ...(!replacement.withoutClientHeaders && plain), ...replacement.headers }
          : headers,
        body: replacement?.pieces ?? [raw],
        signal: replacement?.signal ?? signal,
        uncompressed: true,
      });
    const body = await decode(raw, encoding?.toString(), settings.maxRequestBytes, allowance);
    const init = { method, headers: request.headers as Record<string, string>, body, signal };
    return routerFetch(target, init, { ...sharedAccount, ...soleUser }, transport);
  }

  return relay;
}
