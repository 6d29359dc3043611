import { type IncomingHttpHeaders, type IncomingMessage, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { Agent, ProxyAgent } from "undici";
import type { ProxySettings } from "../../settings/proxy.ts";
import { errorResponse } from "../fetch/error-response.ts";
import { endToEnd } from "./headers.ts";
import { proxyFor } from "./network.ts";
import { replaceKey, unreachable } from "./upstream.ts";

/** The proxy's token may come first. */
const VOICE_PATH = /^(?:\/(?!v1\/)[^/?]+)?\/v1\/(?:realtime|live)(?:\/[\w-]+)?(?:\?|$)/;

/** Any other WebSocket could carry model calls past the router. It gets a 426, on which Codex turns to HTTP. */
export function isVoiceSocket({ headers, url = "" }: IncomingMessage): boolean {
  return /^websocket$/i.test(headers.upgrade ?? "") && VOICE_PATH.test(url);
}

/** Passes on the handshake and its answer, and after that every byte both ways, until either side leaves. */
export function relayVoice(request: IncomingMessage, url: URL, settings: ProxySettings): void {
  const { socket: client } = request;
  const base = settings.voiceBaseURL ?? settings.upstreamBaseURL;
  const { origin, hostname, pathname } = new URL(base + url.pathname.replace(/^.*?\/v1\//, "/"));
  const headers = endToEnd(request.headers);
  if (settings.upstreamApiKey) replaceKey(headers, settings.upstreamApiKey, hostname, pathname);

  // Few servers take a WebSocket over HTTP/2.
  const options = { allowH2: false, headersTimeout: settings.headerTimeoutMs };
  const uri = proxyFor(origin)?.href;
  const dispatcher = uri ? new ProxyAgent({ ...options, uri }) : new Agent(options);
  client.once("close", () => dispatcher.destroy());
  dispatcher.dispatch(
    { origin, path: pathname + url.search, method: "GET", headers, upgrade: "websocket" },
    {
      onRequestStart() {},
      onRequestUpgrade(_, status, answer, upstream) {
        writeHead(client, status, answer);
        client.once("close", () => upstream.destroy());
        upstream.on("error", () => client.destroy());
        client.pipe(upstream).pipe(client);
      },
      onResponseStart: (_, status, answer) =>
        writeHead(client, status, { ...endToEnd(answer), connection: "close" }),
      onResponseData: (_, chunk) => client.write(chunk),
      onResponseEnd: () => client.destroySoon(),
      onResponseError(_, error) {
        if (client.bytesWritten > 0) client.destroy();
        else void refuseVoice(client, errorResponse(unreachable(origin, error)));
      },
    },
  );
}

export async function refuseVoice(client: Duplex, refusal: Response): Promise<void> {
  writeHead(client, refusal.status, { ...Object.fromEntries(refusal.headers), connection: "close" });
  client.end(await refusal.text(), () => client.destroy());
}

function writeHead(client: Duplex, status: number, headers: IncomingHttpHeaders): void {
  const lines = Object.entries(headers).flatMap(([name, values]) =>
    [values].flat().map((value) => `${name}: ${value}`),
  );
  client.write([`HTTP/1.1 ${status} ${STATUS_CODES[status]}`, ...lines, "", ""].join("\r\n"), "latin1");
}
