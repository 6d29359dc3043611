import type { Plugin } from "@opencode/plugin";
import { mayHaveLostRecord, noteDroppedThinking } from "../../../routing/blame.ts";
import type { Ending } from "../../../wires/http-wire.ts";
import { createEndpoints } from "../../../wires/registry.ts";
import { credentialsIn } from "../../fetch/credentials.ts";
import { toResponse } from "../../fetch/reply.ts";
import { fetchTransport } from "../../fetch/transport.ts";
import { watchReply } from "../../fetch/watch-reply.ts";
import type { Runtime } from "../runtime.ts";
import type { MarkerRequests } from "./marker-requests.ts";
import type { RequestKind } from "./open-requests.ts";
import type { SideResends } from "./side-resends.ts";

/** Reads from the transport what the host's events do not tell about a request that it wrote markers into, and resends a refused side request. */
export async function observeTransport(
  { session }: Plugin.Context,
  { engine }: Runtime,
  { open }: MarkerRequests,
  resends: SideResends,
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
    headers.set("content-type", "application/json");
    const transport = fetchTransport(fetch, url, { method: "POST", headers, redirect: "manual" });
    request.target = { url, headers, wire, transport };
  }
  await session.hook("http.request", ({ sessionID, kind, request }) =>
    noteTarget(sessionID, kind, request.url, request.headers),
  );
  await session.hook("experimental.ws.handshake", ({ sessionID, kind, url, headers }) =>
    noteTarget(sessionID, kind, url, headers),
  );

  await session.hook("experimental.ws.send", (event) => {
    if (event.kind === "compaction") event.frame = resends.compactionFrame(event.sessionID, event.frame);
  });

  await session.hook("http.response", async (event) => {
    const { sessionID, kind, response } = event;
    const request = open.get(sessionID, kind);
    if (!request?.target) return;
    const isJson = response.headers.get("content-type")?.includes("json") === true;
    request.reply = { status: response.status, isJson };
    const reply =
      kind === "primary"
        ? { response, body: undefined }
        : await resends.overHttp(request, event.request, response);

    // No event tells how a title or a generated text ended, or that thinking was dropped.
    const noEvents = kind === "title" || kind === "generate";
    const plan = request.steps.at(-1)?.plan;
    const suspect = plan?.conversation.updateRule === "signed_once_a_turn" && mayHaveLostRecord(plan);
    if (kind === "primary" && !suspect) return;
    const watched = watchReply(reply, request.target.wire, request.signal, (ending: Ending) => {
      if (suspect && ending.thinkingDropped) noteDroppedThinking(engine.notices, suspect);
      if (noEvents) open.end(sessionID, kind, ending);
    });
    event.response = toResponse(watched);
  });
}
