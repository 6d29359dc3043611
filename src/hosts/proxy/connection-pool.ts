import { subscribe } from "node:diagnostics_channel";
import type { Socket } from "node:net";
import { Readable } from "node:stream";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import type { Service } from "../../classifiers/service.ts";
import { errorLabel } from "../../errors.ts";
import { join, totalLength } from "./body.ts";
import { KEEP_ALIVE_MS, proxyFor } from "./network.ts";
import { toResponse } from "./to-response.ts";

export interface PoolRequest extends Omit<Dispatcher.RequestOptions, "body"> {
  readonly body: readonly Buffer[];
}

/** Kept-alive connections to one service. */
export interface ConnectionPool {
  /** Sends once more if a reused connection is reset at once, or if HTTP/2 says that the request was not begun. */
  request(request: PoolRequest): Promise<Dispatcher.ResponseData>;
  destroy(): Promise<void>;
}

/** A dead connection is reset within a round trip. After longer, the model may have been at work, and billed. */
const STALE_RESET_MS = 1000;
/** Below this size, copying pieces together is quicker than writing each by itself. */
const SMALL_WRITE_BYTES = 64 << 10;
const RESET_CODES: ReadonlySet<string> = new Set(["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"]);

export function createConnectionPool(url: string): ConnectionPool {
  const uri = proxyFor(url)?.href;
  const options = { keepAliveTimeout: KEEP_ALIVE_MS };
  const open = (): Dispatcher => (uri ? new ProxyAgent({ ...options, uri }) : new Agent(options));
  const closing = new Set<Dispatcher>();
  let current = open();

  /** A NAT that forgot one idle connection has forgotten the others too. Replies under way go on to their end. */
  function replace(stale: Dispatcher): void {
    current = open();
    closing.add(stale);
    stale.close(() => closing.delete(stale));
  }

  /**
   * After HTTP/2's REFUSED_STREAM or GOAWAY undici resends a buffer by itself, but never a stream. HTTP/2 needs
   * TLS, so without that a body of large pieces is spared the copy.
   */
  function toBody(pieces: readonly Buffer[]): Buffer | Readable {
    const isWorthStreaming = totalLength(pieces) >= pieces.length * SMALL_WRITE_BYTES;
    return url.startsWith("http:") && isWorthStreaming ? Readable.from(pieces) : join(pieces);
  }

  return {
    async request({ body, ...rest }) {
      const used = current;
      try {
        return await used.request({ ...rest, body: toBody(body) });
      } catch (error) {
        if (!wasStaleConnection(error)) throw error;
        if (used === current) replace(used);
        return current.request({ ...rest, body: toBody(body) });
      }
    },
    async destroy() {
      await Promise.all([current, ...closing].map((dispatcher) => dispatcher.destroy()));
    },
  };
}

/** For the classifier, whose calls take the same outbound proxy and resend as the upstream's. */
export function fetchThrough(pool: ConnectionPool): Service["fetch"] {
  return async (url, init) => {
    const { origin, pathname, search } = new URL(url);
    const reply = await pool.request({
      ...(init as Pick<PoolRequest, "method" | "headers" | "signal">),
      origin,
      path: pathname + search,
      body: [Buffer.from(init.body as string)],
    });
    return toResponse(reply, true);
  };
}

// An error does not say which connection it came from. Only undici's diagnostics channels do.

/** A request on a reused connection, and how things stood when it went out. */
interface Reuse {
  readonly socket: Socket;
  readonly bytesRead: number;
  readonly sentAt: number;
}

const usedSockets = new WeakSet<Socket>();
const reuses = new WeakMap<object, Reuse>();
const failedOnReuse = new WeakMap<object, boolean>();

subscribe("undici:client:sendHeaders", (message) => {
  const { request, socket } = message as { request: object; socket: Socket };
  if (usedSockets.has(socket))
    reuses.set(request, { socket, bytesRead: socket.bytesRead, sentAt: performance.now() });
  else usedSockets.add(socket);
});

subscribe("undici:request:error", (message) => {
  const { request, error } = message as { request: object; error: unknown };
  const reuse = reuses.get(request);
  const atOnce = reuse !== undefined && isFreshAndUnanswered(reuse);
  // Under HTTP/2 one error can end several requests, and then it must be true of them all.
  if (error instanceof Error) failedOnReuse.set(error, atOnce && failedOnReuse.get(error) !== false);
});

function isFreshAndUnanswered({ socket, bytesRead, sentAt }: Reuse): boolean {
  return socket.bytesRead === bytesRead && performance.now() - sentAt < STALE_RESET_MS;
}

function wasStaleConnection(error: unknown): boolean {
  return error instanceof Error && failedOnReuse.get(error) === true && RESET_CODES.has(errorLabel(error));
}
