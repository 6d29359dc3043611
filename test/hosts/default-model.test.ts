import { describe, expect, test } from "vitest";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { closing } from "../support/scratch.ts";
import { ROOT, versions } from "./programs.ts";
import { stage } from "./stage.ts";

const REPLACES_PROVIDERS = `export default {
  id: "other",
  setup() {},
  server: async () => ({ config: async (config) => void (config.provider = { ...config.provider }) }),
};`;

describe.each(versions("1.19.5", "1.18.29", "2.2.5"))(
  "installing in OpenCode %s keeps the default model",
  (version) => {
    test.each([
      ["with openai disabled", { disabled_providers: ["opencode", "openai"] }, false],
      ["before a plugin that replaces the providers", { disabled_providers: ["opencode"] }, true],
    ])("%s", async (_, config, withOther) => {
      const { host, box, upstream, options } = closing(await stage(version));
      const claude = closing(await fakeAnthropic({ model: upstream.model }));
      Object.assign(box.env, { ANTHROPIC_API_KEY: "dummy", ANTHROPIC_BASE_URL: claude.baseUrl });
      box.write("other/package.json", { type: "module", exports: { "./server": "./server.js" } });
      box.write("other/server.js", REPLACES_PROVIDERS);
      async function defaultModel(plugin) {
        host.configure({ ...config, plugin });
        await host.serve();
        const id = await host.session();
        if (host.generation === 1) return (await host.prompt(id, "hello")).info;
        await host.api("GET", "/model");
        return host.api("GET", "/model/default");
      }
      const others = withOther ? [`${box.home}/other`] : [];
      const name = ({ providerID, modelID }) => `${providerID}/${modelID}`;
      const before = name(await defaultModel(others));
      expect(before).toMatch(/^anthropic\//);
      expect(name(await defaultModel([[ROOT, options], ...others]))).toBe(before);
      expect(await host.models("jev-router")).toContain("gpt-6-astra");
      if (version !== "1.18.29") expect(await host.variants("anthropic/claude-opus-5-5")).toContain("jev");
    });
  },
);

test.each([
  ["only its free models", {}, /^opencode\//],
  ["free models and OpenAI", { provider: { openai: { options: { apiKey: "dummy" } } } }, /./],
  [
    "only a gateway",
    {
      disabled_providers: ["opencode"],
      provider: { gateway: { npm: "@ai-sdk/openai", models: { small: {} } } },
    },
    /^gateway\//,
  ],
  ["a model set among the free ones", { model: "jev-router/gpt-6-sol" }, /./],
])("OpenCode 2 with %s keeps its default model", async (_, config, expected) => {
  const { host, box } = closing(await stage("2.2.5"));
  delete box.env.OPENCODE_DISABLE_FREE_MODELS;
  async function defaultModel(plugin) {
    host.configure({ ...config, plugin });
    await host.serve();
    const { providerID, id } = await host.api("GET", "/model/default");
    return `${providerID}/${id}`;
  }
  const before = config.model ?? (await defaultModel([]));
  expect([before, await defaultModel([ROOT]), await host.models("jev-router")]).toEqual([
    expect.stringMatching(expected),
    before,
    expect.arrayContaining(["gpt-6-sol"]),
  ]);
});
