import { LRUCache } from "lru-cache";
import { SettingsError } from "../../../settings/table.ts";
import type { Fields } from "../../../values.ts";
import { createEngineFetch } from "../../fetch/create-engine-fetch.ts";
import { type Fetch, fetchTransport } from "../../fetch/transport.ts";
import { PROVIDER_ID } from "../names.ts";
import { checkWire, type Host, type Runtime, startRuntime } from "../runtime.ts";
import type { HostState } from "./host.ts";
import { PLACEHOLDER_KEY, PLACEHOLDER_URL } from "./provider.ts";
import { findUpstream } from "./upstream.ts";
import { type Intercepted, takeTags } from "./wrapper.ts";

export interface Adapter extends Runtime {
  /** The `jev-router` provider's fetch. Rejects with a `SettingsError` if it has nowhere to send. */
  readonly fetch: Fetch;
  /** Routes a request that already has its address and credential. */
  route(request: Intercepted): Promise<Response>;
  /** Notes how a tool call ended, which its output on the wire does not show. */
  toolEnded(session: string, callId: string, failed: boolean): void;
}

export async function createAdapter(options: Fields, host: Host, state: HostState): Promise<Adapter> {
  const runtime = await startRuntime(options, host);
  const { settings, engine } = runtime;
  const routerFetch = createEngineFetch(engine);
  const failures = new LRUCache<string, boolean>({ max: 4096 });

  async function route({ url, init, tags, next }: Intercepted): Promise<Response> {
    const request = await runtime.overrides.apply(tags);
    const { session, provider } = request;
    if (!checkWire(runtime, routerFetch.endpointAt, request, { url, headers: init.headers }))
      return next(url, init);
    // The user's own providers follow redirects as they do without the plugin. A key that we add never does.
    const redirect = provider === PROVIDER_ID ? "manual" : init.redirect;
    const toolFailed = (callId: string): boolean | undefined => failures.get(`${session} ${callId}`);
    const transport = fetchTransport(next, url, { ...init, redirect });
    return routerFetch(url, init, { ...runtime.describe(request), toolFailed }, transport);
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
    // A request that another plugin makes through this provider passes no hook, and so has no tags.
    const tags = takeTags(headers) ?? {
      session: "",
      provider: PROVIDER_ID,
      model: "",
      intent: { kind: "route" },
    };
    return route({ url: `${upstream.baseUrl}/responses`, init: { ...init, headers }, tags, next: fetch });
  }

  return {
    ...runtime,
    route,
    fetch: providerFetch,
    toolEnded: (session, callId, failed) => void failures.set(`${session} ${callId}`, failed),
  };
}
