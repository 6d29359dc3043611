import { expect, vi } from "vitest";
import { toCommandName } from "../../src/hosts/opencode/steering/channel.ts";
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

export const statusOf = async ({ host }, id) =>
  (await host.api("GET", `/session/${id}`)).metadata["jev-router"];

/** Sends what the terminal UI sends for `/jev <text>`, and waits until the session shows `expected`. */
export async function steer(s, session, text, expected) {
  const { host, box } = s;
  if (host.generation === 1) {
    const properties = { command: toCommandName("steer", { session, text }) };
    await host.api("POST", "/tui/publish", { type: "tui.command.execute", properties });
  } else {
    const path = `/rpc/opencode-jev-router/steer?location[directory]=${encodeURIComponent(box.project)}`;
    await host.api("POST", path, { input: { session, text } });
  }
  await vi.waitFor(async () => expect((await statusOf(s, session)).steering).toEqual(expected), PATIENT);
}
