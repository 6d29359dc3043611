import { subscribe } from "node:diagnostics_channel";
import type { Socket } from "node:net";
import { Readable } from "node:stream";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import type { Service } from "../../classifiers/service.ts";
import { errorLabel } from "../../errors.ts";
import { KEEP_ALIVE_MS, proxyFor } from "./network.ts";
import { join, totalLength } from "./pieces.ts";

export interface PoolRequest extends Omit<Dispatcher.RequestOptions, "body"> {
  readonly body: readonly Buffer[];
}

/** Kept-alive connections to one service. */
export interface ConnectionPool {
  /** Sends once more if a reused connection is reset before any byte of the reply. */
  request(request: PoolRequest): Promise<Dispatcher.ResponseData>;
  destroy(): Promise<void>;
}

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

/** A classifier call without undici's `fetch`, which costs more than all the rest of the call. */
export function lightFetch(pool: ConnectionPool): Service["fetch"] {
  return async (url, init) => {
    const { origin, pathname, search } = new URL(url);
    const { statusCode, headers, body } = await pool.request({
      ...(init as Pick<PoolRequest, "method" | "headers" | "signal">),
      origin,
      path: pathname + search,
      body: [Buffer.from(init.body as string)],
    });
    return { status: statusCode, headers: { get: (name) => headers[name]?.toString() ?? null }, body };
  };
}

/** undici keeps a body until its reply ends, so a large one is a stream that forgets each piece once it is sent. */
function toBody(pieces: readonly Buffer[]): Buffer | Readable {
  const length = totalLength(pieces);
  if (length < SMALL_WRITE_BYTES) return join(pieces);
  const unsent = length < pieces.length * SMALL_WRITE_BYTES ? [Buffer.concat(pieces)] : [...pieces];
  return new Readable({
    objectMode: true,
    read() {
      this.push(unsent.shift() ?? null);
    },
  });
}

// An error does not say which connection it came from. Only undici's diagnostics channels do.

const usedSockets = new WeakSet<Socket>();
/** For a request on a reused connection: the socket, and how much it had read when the request went out. */
const reuses = new WeakMap<object, { readonly socket: Socket; readonly bytesRead: number }>();
const silentSinceReuse = new WeakMap<object, boolean>();

subscribe("undici:client:sendHeaders", (message) => {
  const { request, socket } = message as { request: object; socket: Socket };
  if (usedSockets.has(socket)) reuses.set(request, { socket, bytesRead: socket.bytesRead });
  else usedSockets.add(socket);
});

subscribe("undici:request:error", (message) => {
  const { request, error } = message as { request: object; error: unknown };
  const reuse = reuses.get(request);
  const silent = reuse !== undefined && reuse.socket.bytesRead === reuse.bytesRead;
  // Under HTTP/2 one error can end several requests, and then it must be true of them all.
  if (error instanceof Error) silentSinceReuse.set(error, silent && silentSinceReuse.get(error) !== false);
});

function wasStaleConnection(error: unknown): boolean {
  return error instanceof Error && silentSinceReuse.get(error) === true && RESET_CODES.has(errorLabel(error));
}
