import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex, Writable } from "node:stream";
import { classifierUrl } from "../../classifiers/registry.ts";
import { errorLabel, RejectedRequestError, UserFacingError } from "../../errors.ts";
import type { ProxySettings } from "../../settings/proxy.ts";
import { SettingsError } from "../../settings/table.ts";
import type { RedisStore } from "../../stores/redis.ts";
import { createEngine, type HostServices } from "../engine.ts";
import { errorResponse } from "../fetch/error-response.ts";
import { createConnectionPool, fetchThrough } from "./connection-pool.ts";
import { refuseBrowsers, takeToken } from "./guard.ts";
import { createProbe, KEEP_ALIVE_MS } from "./network.ts";
import { createRelay } from "./relay.ts";
import { respond } from "./respond.ts";
import { createUpstream } from "./upstream.ts";
import { isVoiceSocket, refuseVoice, relayVoice } from "./voice.ts";

export interface RunningProxy {
  readonly url: string;
  /** Refuses new requests, waits for the open ones, then lets go of everything. */
  close(): Promise<void>;
  /** Ends the open requests now. */
  cut(): void;
}

/** How long a client that was refused early may go on uploading, so that it gets to read the refusal. */
const LINGER_MS = 5000;

export async function startProxy(
  settings: ProxySettings,
  host: Omit<HostServices, "fetch">,
): Promise<RunningProxy> {
  const upstream = createUpstream(settings);
  const reachable = createProbe(settings.upstreamBaseURL);
  const classifierPool = createConnectionPool(
    classifierUrl(settings.classifier, settings) ?? settings.upstreamBaseURL,
  );
  const store = await sharedStore(settings);
  const engine = await createEngine(settings, {
    store,
    ...host,
    secrets: [settings.token],
    fetch: fetchThrough(classifierPool),
  });
  const relay = createRelay(settings, engine, upstream);

  let phase: "starting" | "serving" | "draining" = "starting";
  const open = new Set<Promise<unknown>>();

  async function readiness(): Promise<Response> {
    const reason = phase === "serving" ? !(await reachable()) && "dependency_unavailable" : phase;
    return reason
      ? Response.json({ status: "not_ready", reason }, { status: 503 })
      : Response.json({ status: "ready" });
  }

  async function answer(
    request: IncomingMessage,
    response: ServerResponse,
    signal: AbortSignal,
  ): Promise<Response> {
    refuseBrowsers(request.headers, settings);
    const url = URL.parse(`http://proxy${request.url}`) ?? new URL("http://proxy");
    if (url.pathname === "/health") return Response.json({ status: "ok" });
    if (url.pathname === "/ready") return readiness();
    return relay(request, url, signal, admit(request, url, response));
  }

  /** Counts the request as open until `reply` closes, which the result waits for. */
  function admit(request: IncomingMessage, url: URL, reply: Writable): Promise<unknown> {
    if (phase === "draining") throw new RejectedRequestError("draining", "The proxy is shutting down.", 503);
    if (open.size >= settings.maxInFlight) {
      throw new RejectedRequestError(
        "overloaded",
        `MAX_IN_FLIGHT (${settings.maxInFlight}) requests are open.`,
        503,
      );
    }
    takeToken(request.headers, url, settings);
    const closed = new Promise((resolve) => reply.once("close", () => resolve(open.delete(closed))));
    open.add(closed);
    return closed;
  }

  const options = { keepAliveTimeout: KEEP_ALIVE_MS, shouldUpgradeCallback: isVoiceSocket };
  const server = createServer(options, async (request, response) => {
    // A pipelined request has no socket until the reply before it ends. It could not be cut meanwhile, and
    // Node 22 would never tell it that its client has left.
    if (!response.socket) await new Promise((resolve) => response.once("socket", resolve));
    const client = new AbortController();
    response.once("close", () => response.writableFinished || client.abort());
    const reply = await answer(request, response, client.signal).catch(refusalFor);
    await respond(response, reply, client.signal);
    if (!request.complete) setTimeout(() => request.complete || request.destroy(), LINGER_MS).unref();
  });

  const voices = new Set<Duplex>();
  // Before 22.21, Node would bring every upgrade here, even a model call that only offers HTTP/2.
  if ("shouldUpgradeCallback" in server)
    server.on("upgrade", (request, socket) => {
      voices.add(socket.on("error", () => {}).once("close", () => voices.delete(socket)));
      try {
        refuseBrowsers(request.headers, settings);
        const url = new URL(`http://proxy${request.url}`);
        void admit(request, url, socket);
        relayVoice(request, url, settings);
      } catch (error) {
        void refuseVoice(socket, refusalFor(error));
      }
    });

  function cut(): void {
    server.closeAllConnections();
    for (const socket of voices) socket.destroy();
  }

  async function close(): Promise<void> {
    phase = "draining";
    await Promise.all(open);
    server.close().closeAllConnections();
    await Promise.all([engine.close(), upstream.close(), classifierPool.destroy()]);
  }

  try {
    const url = await listen(server, settings);
    void Promise.resolve(store?.opened.attempted).then(() => {
      if (phase === "starting") phase = "serving";
    });
    return { url, close, cut };
  } catch (error) {
    await close();
    throw error;
  }
}

function refusalFor(error: unknown): Response {
  return errorResponse(
    error instanceof UserFacingError
      ? error
      : new RejectedRequestError("internal_error", `The proxy failed (${errorLabel(error)}).`, 500),
  );
}

async function listen(server: Server, { host, port }: ProxySettings): Promise<string> {
  try {
    await once(server.listen(port, host.replace(/^\[|\]$/g, "")), "listening");
  } catch (error) {
    const label = errorLabel(error);
    throw new SettingsError(
      label === "EADDRINUSE"
        ? `Port ${port} is in use. Stop what holds it, or set JEV_PORT.`
        : `Cannot listen on port ${port} (${label}). Check JEV_HOST and JEV_PORT.`,
    );
  }
  const bound = server.address() as AddressInfo;
  return `http://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`;
}

async function sharedStore({
  storeUrl,
}: ProxySettings): Promise<{ opened: RedisStore; where: string } | undefined> {
  if (!storeUrl) return undefined;
  const { openRedisStore } = await import("../../stores/redis.ts");
  return { opened: openRedisStore(storeUrl), where: `Redis at ${new URL(storeUrl).host}` };
}
