import { expect, vi } from "vitest";
import { fakeJev } from "../fakes/jev.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { scripted, shell } from "../fakes/script.ts";
import { opencode1 } from "./opencode-1.ts";
import { opencode2 } from "./opencode-2.ts";
import { ROOT } from "./programs.ts";
import { sandbox } from "./sandbox.ts";

export const MODEL = "jev-router/gpt-6-astra";
export const PIXEL =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
export const PATIENT = { timeout: 30_000 };
export const UPSTREAM_KEY = "upstream-dummy-key";

/** Real OpenCode with the plugin, between a fake Jev and a fake OpenAI. */
export async function stage(version) {
  const jev = await fakeJev();
  const upstream = await fakeOpenAI();
  const box = await sandbox({
    hosts: {
      "api.openai.com": upstream,
      "chatgpt.com": upstream,
      "api.typesafe.ai": jev,
      "ai-gateway.vercel.sh": jev,
    },
  });
  const host = (version.startsWith("1.") ? opencode1 : opencode2)(box, version);
  upstream.model = scripted({
    "list files": [shell("ls")],
    "break things": [shell("ls"), shell("exit 3")],
    delegate: [host.subagent("list files")],
  });
  const options = {
    jevApiKey: jev.key,
    jevBaseUrl: jev.url,
    maxEffort: "max",
    upstreamBaseURL: upstream.baseUrl,
    upstreamApiKey: UPSTREAM_KEY,
  };

  function configure(overrides = {}, config = {}) {
    host.configure({ plugin: [[ROOT, { ...options, ...overrides }]], model: MODEL, ...config });
  }
  configure();

  return {
    jev,
    upstream,
    box,
    host,
    options,
    configure,
    efforts: () => upstream.steps().map((step) => step.effort),
    /** Waits until the log has `count` steps of a session, and gives their lines. */
    logged: (session, count) =>
      vi.waitFor(() => {
        const lines = box.log().filter((line) => line.session === session && line.kind === "step");
        expect(lines).toHaveLength(count);
        return lines;
      }, PATIENT),
    forget() {
      upstream.requests.length = 0;
      jev.calls.length = 0;
    },
    async close() {
      await box.close();
      await Promise.all([jev.close(), upstream.close()]);
    },
  };
}
