import { pipeline, type Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { KEY_HEADERS, makerAt } from "../../catalogue/providers.ts";
import { errorLabel, RejectedRequestError } from "../../errors.ts";
import type { ProxySettings } from "../../settings/proxy.ts";
import { createResponse, type Reply, type ReplyBody } from "../fetch/reply.ts";
import { BODY_HEADERS } from "../fetch/transport.ts";
import { createConnectionPool } from "./connection-pool.ts";
import { decoderFor } from "./content-encoding.ts";
import { endToEnd, type HeaderMap } from "./headers.ts";
import { totalLength } from "./pieces.ts";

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
  open(request: UpstreamRequest): Promise<Reply>;
  /** The same, as a `Response`. */
  send(request: UpstreamRequest): Promise<Response>;
  close(): Promise<void>;
}

const BODILESS: ReadonlySet<number> = new Set([204, 205, 304]);

export function createUpstream(
  settings: Pick<ProxySettings, "upstreamBaseURL" | "upstreamApiKey" | "headerTimeoutMs" | "idleTimeoutMs">,
): Upstream {
  const { upstreamBaseURL, upstreamApiKey, headerTimeoutMs, idleTimeoutMs } = settings;
  const { origin, hostname, pathname } = new URL(upstreamBaseURL);
  const prefix = pathname.replace(/\/$/, "");
  const pool = createConnectionPool(origin);

  async function open({
    method,
    path,
    body,
    signal,
    uncompressed,
    ...request
  }: UpstreamRequest): Promise<Reply> {
    const headers: HeaderMap = { ...request.headers, "content-length": String(totalLength(body)) };
    if (uncompressed) headers["accept-encoding"] = "identity";
    if (upstreamApiKey) {
      for (const name of KEY_HEADERS) delete headers[name];
      for (const name of keyHeadersFor(hostname, path))
        headers[name] = name === "authorization" ? `Bearer ${upstreamApiKey}` : upstreamApiKey;
    }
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
      return toReply(reply, uncompressed === true);
    } catch (error) {
      signal.throwIfAborted();
      const label = errorLabel(error);
      throw label === "UND_ERR_HEADERS_TIMEOUT"
        ? new RejectedRequestError(
            "upstream_timeout",
            `The upstream sent no reply within ${headerTimeoutMs} ms.`,
            504,
          )
        : new RejectedRequestError(
            "upstream_unavailable",
            `The upstream at ${origin} cannot be reached (${label}).`,
            502,
          );
    }
  }

  async function send(request: UpstreamRequest): Promise<Response> {
    const reply = await open(request);
    return createResponse(reply.body?.getReader(), reply);
  }

  return { open, send, close: () => pool.destroy() };
}

/** A maker takes its key only in its own header. A gateway for Messages takes one of two. */
function keyHeadersFor(hostname: string, path: string): string[] {
  const maker = makerAt(hostname);
  if (maker) return [maker.keyHeader ?? "authorization"];
  return path.startsWith("/messages") ? ["authorization", "x-api-key"] : ["authorization"];
}

function toReply({ statusCode: status, ...reply }: Dispatcher.ResponseData, decompress: boolean): Reply {
  const { "content-length": length, ...headers } = endToEnd(reply.headers);
  // It goes last, because Node garbles or refuses a non-ASCII `content-disposition` that follows it.
  if (length) headers["content-length"] = length;
  const hasBody = !BODILESS.has(status);
  if (!hasBody) void reply.body.dump();
  // Some gateways compress a reply even when asked not to.
  const decoder =
    hasBody && decompress ? decoderFor(headers["content-encoding"], { acceptsTruncated: true }) : undefined;
  if (decoder) for (const stale of BODY_HEADERS) delete headers[stale];
  const body: Readable = decoder ? pipeline(reply.body, decoder, () => {}) : reply.body;
  // The body may fail before it has a reader, and an error with no listener would end the process.
  body.on("error", () => {});
  return {
    status,
    ok: status >= 200 && status < 300,
    headers: Object.assign(
      Object.entries(headers).flatMap(([name, values]) =>
        [values].flat().map((value): [string, string] => [name, value]),
      ),
      { get: (name: string) => headers[name]?.toString() ?? null },
    ),
    body: hasBody ? { getReader: () => readerOf(body) } : null,
  };
}

function readerOf(body: Readable): ReplyBody {
  const chunks = chunksOf(body);
  return {
    read: () => chunks.next() as ReturnType<ReplyBody["read"]>,
    cancel: async () => void body.destroy(),
  };
}

/** A stream's own iterator throws as soon as the stream fails, and skips the bytes that came before the failure. */
async function* chunksOf(body: Readable): AsyncGenerator<Buffer> {
  try {
    yield* body;
  } catch (error) {
    for (let unread = body.read(); unread; unread = body.read()) yield unread;
    throw error;
  }
}
