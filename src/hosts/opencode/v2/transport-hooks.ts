import type { Plugin } from "@opencode/plugin";
import type { QuotaWindow } from "../../../routing/decide/quota.ts";
import type { Ending } from "../../../wires/http-wire.ts";
import { quotaInFrame, quotaInHeaders } from "../../../wires/quota.ts";
import { createEndpoints } from "../../../wires/registry.ts";
import { credentialsIn } from "../../fetch/describe-request.ts";
import { watchReply } from "../../fetch/reply.ts";
import { fetchTransport } from "../../fetch/transport.ts";
import type { Runtime } from "../runtime.ts";
import type { MarkerRequests, RoutedRequest } from "./marker-requests.ts";
import type { RequestKind } from "./open-requests.ts";

/** Reads from the transport what the host's events do not tell about a request that it wrote markers into. */
export async function observeTransport(
  { session }: Plugin.Context,
  { engine }: Runtime,
  { open }: MarkerRequests,
): Promise<void> {
  const endpointAt = createEndpoints();

  /** Notes the request's address and credential, for the check for stripped updates. */
  function noteTarget(
    sessionID: string,
    kind: RequestKind,
    address: string,
    given: RequestInit["headers"],
  ): void {
    const request = open.get(sessionID, kind);
    const url = new URL(address.replace(/^ws/, "http"));
    const wire = endpointAt(url, { credential: new Headers(given).get("authorization") })?.wire;
    if (!request || !wire) return;
    const headers = new Headers(given);
    for (const key of credentialsIn(headers)) engine.maskClientKey(key);
    const transport = fetchTransport(fetch, url, { method: "POST", headers, redirect: "manual" });
    request.target = { url, headers, wire, transport };
  }
  await session.hook("http.request", ({ sessionID, kind, request }) =>
    noteTarget(sessionID, kind, request.url, request.headers),
  );
  await session.hook("experimental.ws.handshake", ({ sessionID, kind, url, headers }) =>
    noteTarget(sessionID, kind, url, headers),
  );

  function noteQuota({ sending, trace }: RoutedRequest, windows: readonly QuotaWindow[]): void {
    if (sending) engine.noteQuota(sending.plan.call, trace, windows);
  }
  await session.hook("experimental.ws.receive", ({ sessionID, kind, frame }) => {
    const request = open.get(sessionID, kind);
    if (request) noteQuota(request, quotaInFrame(frame));
  });

  await session.hook("http.response", (event) => {
    const { sessionID, kind, response } = event;
    const request = open.get(sessionID, kind);
    if (!request?.target) return;
    noteQuota(request, quotaInHeaders(response.headers));
    const isJson = response.headers.get("content-type")?.includes("json") === true;
    request.reply = { status: response.status, isJson };

    // No event tells how a title or a generated text ended, or that Claude dropped thinking for want of a record.
    const noEvents = kind === "title" || kind === "generate";
    if (!noEvents && request.sending?.plan.found.status !== "new") return;
    event.response = watchReply({ response }, request.target.wire, request.signal, (ending: Ending) => {
      request.thinkingDropped = ending.thinkingDropped;
      if (noEvents) open.end(sessionID, kind, ending);
    });
  });
}
