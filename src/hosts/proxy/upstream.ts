import { KEY_HEADERS, makerAt } from "../../catalogue/providers.ts";
import { errorLabel, RejectedRequestError } from "../../errors.ts";
import type { ProxySettings } from "../../settings/proxy.ts";
import { totalLength } from "./body.ts";
import { createConnectionPool } from "./connection-pool.ts";
import type { HeaderMap } from "./headers.ts";
import { proxyFor } from "./network.ts";
import { toResponse } from "./to-response.ts";

export interface UpstreamRequest {
  readonly method: string;
  /** What follows `/v1`, with the query. */
  readonly path: string;
  readonly headers: HeaderMap;
  readonly body: readonly Buffer[];
  readonly signal: AbortSignal;
  /** The reply will be read for its usage, and so must not be compressed. */
  readonly uncompressed?: boolean;
}

export interface Upstream {
  /** Rejects with a `RejectedRequestError` when no reply begins. */
  send(request: UpstreamRequest): Promise<Response>;
  close(): Promise<void>;
}

export function createUpstream(
  settings: Pick<ProxySettings, "upstreamBaseURL" | "upstreamApiKey" | "headerTimeoutMs" | "idleTimeoutMs">,
): Upstream {
  const { upstreamBaseURL, upstreamApiKey, headerTimeoutMs, idleTimeoutMs } = settings;
  const { origin, hostname, pathname } = new URL(upstreamBaseURL);
  const prefix = pathname.replace(/\/$/, "");
  const pool = createConnectionPool(origin);

  async function send({
    method,
    path,
    body,
    signal,
    uncompressed,
    ...request
  }: UpstreamRequest): Promise<Response> {
    const headers: HeaderMap = { ...request.headers, "content-length": String(totalLength(body)) };
    if (uncompressed) headers["accept-encoding"] = "identity";
    if (upstreamApiKey) replaceKey(headers, upstreamApiKey, hostname, path);
    try {
      const reply = await pool.request({
        origin,
        path: prefix + path,
        method,
        headers,
        body,
        signal,
        headersTimeout: headerTimeoutMs,
        // undici does not count time during which a slow client has paused the read.
        bodyTimeout: idleTimeoutMs,
      });
      return toResponse(reply, uncompressed === true);
    } catch (error) {
      signal.throwIfAborted();
      throw errorLabel(error) === "UND_ERR_HEADERS_TIMEOUT"
        ? new RejectedRequestError(
            "upstream_timeout",
            `The upstream sent no reply within ${headerTimeoutMs} ms.`,
            504,
          )
        : unreachable(origin, error);
    }
  }

  return { send, close: () => pool.destroy() };
}

export function unreachable(origin: string, error: unknown): RejectedRequestError {
  const proxy = proxyFor(origin);
  const way = proxy ? ` through the proxy at ${proxy.host}` : "";
  const message = `The upstream at ${origin} cannot be reached${way} (${errorLabel(error)}).`;
  return new RejectedRequestError("upstream_unavailable", message, 502);
}

export function replaceKey(headers: HeaderMap, key: string, hostname: string, path: string): void {
  for (const name of KEY_HEADERS) delete headers[name];
  for (const name of keyHeadersFor(hostname, path))
    headers[name] = name === "authorization" ? `Bearer ${key}` : key;
}

/** A maker takes its key only in its own header. A gateway for Messages takes one of two. */
function keyHeadersFor(hostname: string, path: string): string[] {
  const maker = makerAt(hostname);
  if (maker) return [maker.keyHeader ?? "authorization"];
  return path.startsWith("/messages") ? ["authorization", "x-api-key"] : ["authorization"];
}
