import { LRUCache } from "lru-cache";
import { createEngine } from "../../engine.ts";
import type { Notice } from "../../routing/notices.ts";
import { readPluginSettings } from "../../settings/settings.ts";
import { SettingsError } from "../../settings/table.ts";
import { createResponsesWire } from "../../wires/responses/index.ts";
import { type Fetch, PLACEHOLDER_KEY, PLACEHOLDER_URL } from "./provider.ts";
import { takeTags } from "./tags.ts";
import { findUpstream, type HostState } from "./upstream.ts";

export interface Adapter {
  /** The `jev-router` provider's fetch. Rejects with a `SettingsError` if it has nowhere to send. */
  readonly fetch: Fetch;
  /** Notes how a tool call ended, which its output on the wire does not show. */
  toolEnded(session: string, callId: string, failed: boolean): void;
  close(): Promise<void>;
}

export async function createAdapter(
  options: Readonly<Record<string, unknown>>,
  host: HostState,
  show: (notice: Notice) => void,
): Promise<Adapter> {
  const settings = readPluginSettings(options, process.env);
  const engine = await createEngine(settings, { fetch: (url, init) => fetch(url, init), show });
  const wire = createResponsesWire();
  const failures = new LRUCache<string, boolean>({ max: 4096 });

  return {
    async fetch(input, init = {}) {
      if (String(input) !== `${PLACEHOLDER_URL}/responses` || typeof init.body !== "string") {
        throw new SettingsError(
          "The jev-router provider speaks only the Responses API. Remove what selects another.",
        );
      }
      const { baseUrl, apiKey } = await findUpstream(settings, host);
      const headers = new Headers(init.headers);
      const tags = takeTags(headers);
      headers.delete("content-length");
      if (apiKey) {
        headers.set("authorization", `Bearer ${apiKey}`);
        engine.conceal(apiKey);
      } else if (headers.get("authorization")?.endsWith(PLACEHOLDER_KEY)) headers.delete("authorization");

      return engine.exchange({
        ...tags,
        wire,
        body: Buffer.from(init.body),
        signal: init.signal ?? new AbortController().signal,
        account: `${baseUrl} ${apiKey}`,
        toolFailed: (callId) => failures.get(`${tags.session} ${callId}`),
        send: (edited) =>
          fetch(`${baseUrl}/responses`, {
            ...init,
            headers,
            body: edited ? Buffer.concat(edited) : init.body,
            redirect: "manual",
          }),
      });
    },
    toolEnded: (session, callId, failed) => void failures.set(`${session} ${callId}`, failed),
    close: engine.close,
  };
}
