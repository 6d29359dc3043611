import type { IncomingMessage } from "node:http";
import { RejectedRequestError } from "../../errors.ts";
import type { ProxySettings } from "../../settings/proxy.ts";
import { addedHeaders } from "../../wires/http-wire.ts";
import { createHttpWires } from "../../wires/registry.ts";
import type { Engine } from "../engine.ts";
import { credentialIn } from "../fetch/credentials.ts";
import { decode, receive } from "./body.ts";
import { describeCall, endToEnd } from "./headers.ts";
import type { Upstream } from "./upstream.ts";

/** Answers one admitted request under `/v1`, by routing it or by passing it on as it is. */
export type Relay = (request: IncomingMessage, url: URL, signal: AbortSignal) => Promise<Response>;

export function createRelay(settings: ProxySettings, engine: Engine, upstream: Upstream): Relay {
  const wires = createHttpWires("proxy");

  return async (request, { pathname, search }, signal) => {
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
        "The proxy does not relay WebSockets. Use HTTP.",
        426,
      );
    }

    const { method = "GET" } = request;
    const headers = endToEnd(request.headers);
    const raw = await receive(request, settings.maxRequestBytes);
    const target = { method, path: pathname.slice("/v1".length) + search, headers, signal };
    const wire = method === "POST" ? wires.get(pathname.replace(/^\/v1\/|\/$/g, "")) : undefined;
    if (!wire) return upstream.send({ ...target, body: [raw] });

    const body = await decode(raw, request.headers["content-encoding"], settings.maxRequestBytes);
    const credential = settings.upstreamApiKey ?? credentialIn((name) => headers[name]);
    if (credential) engine.addSecret(credential);
    const { "content-encoding": _encoding, ...plain } = headers;
    return engine.exchange({
      ...describeCall(request.headers),
      wire,
      body,
      signal,
      account: credential ?? "",
      send: (edited) =>
        upstream.send({
          ...target,
          headers: edited
            ? { ...plain, ...addedHeaders(edited, (name) => plain[name]?.toString()) }
            : headers,
          body: edited?.pieces ?? [raw],
          readable: true,
        }),
    });
  };
}
