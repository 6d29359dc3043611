import { zstdDecompressSync } from "node:zlib";
import { LRUCache } from "lru-cache";
import { isOptedIn } from "../../../routing/call.ts";
import { fields, string } from "../../../values.ts";
import { createEngineFetch } from "../../fetch/create-engine-fetch.ts";
import { BODY_HEADERS, type Replacement, type Transport } from "../../fetch/transport.ts";
import { checkWire, type Runtime } from "../runtime.ts";
import type { SteeredRequest } from "../session/overrides.ts";
import {
  createOpenRequests,
  type OpenRequest,
  type OpenRequests,
  type RequestKind,
} from "./open-requests.ts";

// On most providers the host drops effort markers, or leaves out the header that they need. There the router
// edits the HTTP request instead, through the same `fetch` as the proxy's. The host itself sends the first
// attempt, between its `http.request` and `http.response` hooks, and only a resend is ours.

export interface HttpEvent {
  readonly sessionID: string;
  readonly kind: RequestKind;
  request: Request;
}

interface HttpExchange extends OpenRequest {
  /** Takes the host's reply to the first attempt, and gives the reply for the host to read. */
  replied(sent: Request, response: Response): Promise<Response>;
}

export interface HttpRequests {
  /** Says how the session's requests of this kind are to be routed from now on, if at all. */
  expect(session: string, kind: RequestKind, request: SteeredRequest | undefined): void;
  onRequest(event: HttpEvent): Promise<void>;
  onResponse(event: HttpEvent & { response: Response }): Promise<void>;
  /** A WebSocket passes neither hook, so a session that is to be routed is sent over HTTP instead. */
  onHandshake(event: Omit<HttpEvent, "request"> & { url: string }): void;
  readonly open: OpenRequests<HttpExchange>;
}

export function createHttpRequests(runtime: Runtime): HttpRequests {
  const routerFetch = createEngineFetch(runtime.engine);
  const open = createOpenRequests<HttpExchange>();
  // Kept after use, because the host sends a compaction again without a new `compaction` hook.
  const expected = new LRUCache<string, SteeredRequest>({ max: 4096 });

  async function onRequest(event: HttpEvent): Promise<void> {
    const { sessionID, kind, request: original } = event;
    const { url, headers } = original;
    const described = expected.get(`${sessionID} ${kind}`);
    if (!described || !checkWire(runtime, routerFetch.endpointAt, described, original)) return;

    const ended = new AbortController();
    const firstAttempt = Promise.withResolvers<{ replacement: Replacement | undefined }>();
    const hostReply = Promise.withResolvers<Response>();
    const finalReply = Promise.withResolvers<Response>();
    for (const { promise } of [hostReply, finalReply]) promise.catch(() => {});
    let sent: Request | undefined;
    await open.open(sessionID, kind, {
      startedAt: Date.now(),
      answered() {},
      ended({ outcome }) {
        // A request that got no reply at all has failed, and an abort would log it as cancelled.
        if (outcome !== "failed" || sent) ended.abort();
        hostReply.reject(new Error("The request got no reply."));
      },
      replied(request, response) {
        // This is the reply to a later request, which was not routed.
        if (sent) return Promise.resolve(response);
        sent = request;
        hostReply.resolve(response);
        return finalReply.promise;
      },
    });

    const raw = Buffer.from(await original.clone().arrayBuffer());
    const transport: Transport = (replacement) => {
      if (sent) return fetch(withBody(sent, headers, replacement ?? { pieces: [raw], signal: ended.signal }));
      firstAttempt.resolve({ replacement });
      return hostReply.promise;
    };
    const body = decompress(raw, headers);
    const init = { method: "POST", headers, body, signal: ended.signal };
    finalReply.resolve(routerFetch(url, init, runtime.describe(described), transport));

    const first = await Promise.race([firstAttempt.promise, finalReply.promise]);
    // The router has answered by itself, and the host shows what a hook throws.
    if (first instanceof Response) throw new Error(string(fields(fields(await first.json()).error).message));
    if (first.replacement) event.request = withBody(original, headers, first.replacement);
  }

  return {
    expect: (session, kind, request) => void expected.set(`${session} ${kind}`, request),
    onRequest,
    async onResponse(event) {
      const exchange = open.get(event.sessionID, event.kind);
      if (!exchange) return;
      // No event will tell when it has ended, and until then it would keep its body in memory.
      if (event.kind === "generate") open.release(event.sessionID, event.kind);
      event.response = await exchange.replied(event.request, event.response);
    },
    onHandshake(event) {
      const described = expected.get(`${event.sessionID} ${event.kind}`);
      // When it cannot connect, the host falls back on HTTP for the rest of the session.
      if (described && isOptedIn(described.intent)) event.url = "";
    },
    open,
  };
}

/**
 * `request` with another body. Its headers may hold those of an earlier attempt, so the host's own are
 * put back first. A replacement without headers is the host's own body, as it was encoded.
 */
function withBody(
  request: Request,
  hostHeaders: Headers,
  {
    pieces,
    signal,
    headers: added,
    withoutClientHeaders,
  }: Omit<Replacement, "headers"> & Partial<Replacement>,
): Request {
  const headers = new Headers(withoutClientHeaders ? {} : request.headers);
  headers.delete("anthropic-beta");
  for (const [name, value] of withoutClientHeaders ? [] : hostHeaders) headers.set(name, value);
  for (const name of added ? BODY_HEADERS : []) headers.delete(name);
  for (const [name, value] of Object.entries(added ?? {})) headers.set(name, value);
  return new Request(request.url, {
    method: "POST",
    headers,
    signal,
    redirect: request.redirect,
    body: Buffer.concat(pieces),
  });
}

/** A request's body as JSON. The host compresses it under a ChatGPT login. */
export function decompress(body: Buffer, headers: Headers): Buffer {
  return headers.get("content-encoding") === "zstd" ? zstdDecompressSync(body) : body;
}
