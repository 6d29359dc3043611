import { LRUCache } from "lru-cache";
import { SettingsError } from "../../../settings/table.ts";
import type { Fields } from "../../../values.ts";
import { addedHeaders } from "../../../wires/http-wire.ts";
import { createHttpWires } from "../../../wires/registry.ts";
import { credentialIn } from "../../fetch/credentials.ts";
import { type Host, type Runtime, startRuntime } from "../runtime.ts";
import { type Fetch, PLACEHOLDER_KEY, PLACEHOLDER_URL } from "./provider.ts";
import { takeTags } from "./tags.ts";
import { findUpstream, type HostState } from "./upstream.ts";
import type { Intercepted } from "./wrapper.ts";

export interface Adapter extends Runtime {
  /** The `jev-router` provider's fetch. Rejects with a `SettingsError` if it has nowhere to send. */
  readonly fetch: Fetch;
  /** Routes a request that already has its address and credential. */
  route(request: Intercepted): Promise<Response>;
  /** A step that the user chose to route went out some other way. */
  bypassed(session: string): void;
  /** Notes how a tool call ended, which its output on the wire does not show. */
  toolEnded(session: string, callId: string, failed: boolean): void;
}

export async function createAdapter(options: Fields, host: Host, state: HostState): Promise<Adapter> {
  const runtime = await startRuntime(options, host);
  const { settings, engine, notes } = runtime;
  const wires = createHttpWires("plugin");
  const failures = new LRUCache<string, boolean>({ max: 4096 });

  function bypassed(session: string): void {
    runtime.statusPublisher.unrouted(session);
    engine.notices.raise(
      "bypass",
      "A step did not pass through the router, so its effort was not routed. Unset OPENCODE_EXPERIMENTAL_WEBSOCKETS, or pick a jev-router model.",
    );
  }

  async function route({ url, init, tags, next }: Intercepted): Promise<Response> {
    const { body, headers } = init;
    const { session = "" } = tags;
    const wire = wires.get(/\/(\w+)(?:\?|$)/.exec(String(url))?.[1] ?? "");
    if (!wire || !(typeof body === "string" || body instanceof Uint8Array)) {
      if (!tags.unchosen) bypassed(session);
      return next(url, init);
    }
    const credential = credentialIn((name) => headers.get(name));
    if (credential) engine.addSecret(credential);
    headers.delete("content-length");
    return engine.exchange({
      ...tags,
      wire,
      body: Buffer.from(body),
      signal: init.signal ?? new AbortController().signal,
      account: `${url} ${credential}`,
      seen: await notes.read(session),
      foreseen: tags.side ? undefined : runtime.auto.foreseen(session, tags.turn),
      toolFailed: (callId) => failures.get(`${session} ${callId}`),
      send(edited) {
        const redirect = tags.unchosen ? init.redirect : "manual";
        if (!edited) return next(url, { ...init, redirect });
        const added = addedHeaders(edited, (name) => headers.get(name));
        return next(url, {
          ...init,
          redirect,
          headers: new Headers({ ...Object.fromEntries(headers), ...added }),
          body: Buffer.concat(edited.pieces),
        });
      },
    });
  }

  async function providerFetch(input: Parameters<Fetch>[0], init: RequestInit = {}): Promise<Response> {
    if (String(input) !== `${PLACEHOLDER_URL}/responses`) {
      throw new SettingsError(
        "The jev-router provider speaks only the Responses API. Remove what selects another.",
      );
    }
    const upstream = await findUpstream(settings, state);
    const headers = new Headers(init.headers);
    if (headers.get("authorization")?.endsWith(PLACEHOLDER_KEY)) headers.delete("authorization");
    if (upstream.apiKey) headers.set("authorization", `Bearer ${upstream.apiKey}`);
    for (const [name, value] of Object.entries(upstream.headers ?? {})) headers.set(name, String(value));
    const tags = takeTags(headers);
    return route({ url: `${upstream.baseUrl}/responses`, init: { ...init, headers }, tags, next: fetch });
  }

  return {
    ...runtime,
    route,
    bypassed,
    fetch: providerFetch,
    toolEnded: (session, callId, failed) => void failures.set(`${session} ${callId}`, failed),
  };
}
