import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CHATGPT, GLOBAL } from "./init-user.ts";

const JSON_FILE = `${GLOBAL}/opencode.json`;
const JSONC_FILE = `${GLOBAL}/opencode.jsonc`;
const [LUNA, SOL, OPUS] = ["gpt-6-luna", "gpt-6-sol", "claude-opus-5-5"];

function withKey({ box }, config) {
  box.env.OPENAI_API_KEY = "openai-dummy";
  box.write(JSON_FILE, config);
}

const custom = (npm, baseURL, model) => ({
  model: `mine/${model}`,
  provider: { mine: { npm, options: { baseURL, apiKey: "mine-dummy" }, models: { [model]: {} } } },
});

/**
 * Twenty people's set-ups. `on` is the generation that runs one unless all run on both. `model` is the one that its
 * prompt must run on, and `becomes` what `init` makes of that prompt, for both generations or for each.
 */
export const CONFIGURATIONS = [
  {
    name: "plugins in opencode.json, beside an opencode.jsonc",
    on: 1,
    model: LUNA,
    becomes: "routed",
    plugins: ["notify", "wakatime"],
    setUp(u) {
      withKey(u, { model: `openai/${LUNA}`, plugin: [u.plugin("notify"), [u.plugin("wakatime"), { a: 1 }]] });
      u.box.write(JSONC_FILE, '{\n  // Never share.\n  "share": "disabled" // Really.\n}\n');
    },
  },
  {
    name: "Claude, with a key in a variable",
    on: 2,
    model: OPUS,
    becomes: "routed",
    setUp({ box }) {
      box.env.ANTHROPIC_API_KEY = "anthropic-dummy";
      box.write(JSON_FILE, { model: `anthropic/${OPUS}` });
    },
  },
  {
    name: "a ChatGPT login",
    on: 1,
    model: SOL,
    becomes: "routed",
    async setUp({ box, host }) {
      await host.login(CHATGPT);
      box.write(JSON_FILE, { model: `openai/${SOL}` });
    },
  },
  {
    name: "a stored key, and the model last picked on screen",
    on: 1,
    model: SOL,
    becomes: "routed",
    async setUp({ box, host }) {
      await host.login({ type: "api", key: "stored-dummy" });
      box.write(".local/state/opencode/model.json", { recent: [{ providerID: "openai", modelID: SOL }] });
      // Only the terminal UI of OpenCode 2 reads that.
      if (host.generation === 2) box.write("project/opencode.json", { model: `openai/${SOL}` });
    },
  },
  {
    name: "enabled_providers, and a key in a file",
    on: 1,
    model: OPUS,
    becomes: "routed",
    setUp({ box }) {
      box.write(`${GLOBAL}/key`, "file-dummy\r\n");
      const anthropic = { options: { apiKey: "{file:./key}" } };
      box.write(JSON_FILE, {
        enabled_providers: ["anthropic"],
        model: `anthropic/${OPUS}`,
        provider: { anthropic },
      });
    },
  },
  {
    name: "disabled_providers, a whitelist and OpenRouter",
    on: 2,
    model: "anthropic/claude-opus-5.5",
    becomes: "routed",
    setUp({ box }) {
      box.env.OPENROUTER_API_KEY = "sk-or-dummy";
      box.write(JSON_FILE, {
        disabled_providers: ["openai"],
        model: "openrouter/anthropic/claude-opus-5.5",
        provider: { openrouter: { whitelist: ["anthropic/claude-opus-5.5"] } },
      });
    },
  },
  {
    name: "a default agent with its own model and effort",
    on: 2,
    model: SOL,
    becomes: "routed. Own effort low, range low to medium",
    setUp: (u) =>
      withKey(u, {
        model: `openai/${LUNA}`,
        default_agent: "lead",
        agent: { lead: { mode: "primary", model: `openai/${SOL}`, reasoningEffort: "low" } },
      }),
  },
  {
    name: "an agent in Markdown, with a variant",
    on: 1,
    model: SOL,
    becomes: "pinned at xhigh by agent.build",
    setUp(u) {
      withKey(u, { model: `openai/${LUNA}`, agent: { plan: { model: "openai/gpt-6-astra" } } });
      u.box.write(`${GLOBAL}/agent/build.md`, `---\nmodel: openai/${SOL}\nvariant: xhigh\n---\nBe brief.\n`);
    },
  },
  {
    name: "an effort on the model",
    on: 2,
    model: LUNA,
    becomes: "routed. Own effort max, range low to max",
    setUp: (u) =>
      withKey(u, {
        model: `openai/${LUNA}`,
        provider: { openai: { models: { [LUNA]: { options: { reasoningEffort: "max" } } } } },
      }),
  },
  {
    name: "a project with its own plugin and an older model",
    on: 2,
    model: "gpt-5.5",
    becomes: "not routed",
    plugins: ["global", "local"],
    setUp(u) {
      withKey(u, { model: `openai/${SOL}`, plugin: [u.plugin("global")] });
      u.box.write("project/opencode.json", { model: "openai/gpt-5.5", plugin: [u.plugin("local")] });
    },
  },
  {
    name: "only a project's file, in Latin-1 with CRLF and tabs",
    on: 2,
    model: LUNA,
    becomes: "routed",
    setUp({ box }) {
      box.env.OPENAI_API_KEY = "openai-dummy";
      const text = `// Ren\u00e9e's\r\n{\r\n\t"model": "openai/${LUNA}", // bon march\u00e9\r\n\t"plugin": [\r\n\t\t// "old"\r\n\t],\r\n}\r\n`;
      writeFileSync(join(box.project, "opencode.jsonc"), text, "latin1");
    },
  },
  {
    name: "a link into dotfiles, with bare and quoted references",
    on: 1,
    model: SOL,
    becomes: "routed",
    setUp({ box }) {
      Object.assign(box.env, { MY_MODEL: `openai/${SOL}`, MY_KEY: "my-dummy", SNAPSHOTS: "false" });
      const text = `{\n    "model": "{env:MY_MODEL}",\n    "snapshot": {env:SNAPSHOTS},\n    "provider": { "openai": { "options": { "apiKey": "{env:MY_KEY}" } } }\n}`;
      mkdirSync(join(box.home, GLOBAL), { recursive: true });
      symlinkSync(box.write("dotfiles.json", text), join(box.home, JSON_FILE));
    },
  },
  {
    name: "a gateway for Responses, named by OPENCODE_CONFIG",
    on: 1,
    model: "gpt-6-astra",
    becomes: "routed",
    setUp({ box, gpt }) {
      box.env.OPENCODE_CONFIG = box.write("work.json", custom("@ai-sdk/openai", gpt.baseUrl, "gpt-6-astra"));
    },
  },
  {
    name: "a gateway for Messages",
    on: 2,
    model: OPUS,
    becomes: "routed",
    setUp: ({ box, claude }) => box.write(JSONC_FILE, custom("@ai-sdk/anthropic", claude.baseUrl, OPUS)),
  },
  {
    name: "an OpenAI-compatible provider",
    on: 2,
    model: `openai/${SOL}`,
    becomes: "not routed",
    setUp: ({ box, chat }) =>
      box.write(JSON_FILE, custom("@ai-sdk/openai-compatible", chat.baseUrl, `openai/${SOL}`)),
  },
  {
    name: "Copilot with only a configured key",
    on: 1,
    model: SOL,
    becomes: { 1: "not routed", 2: "routed" },
    setUp({ box, host, gpt, chat }) {
      const options = { apiKey: "copilot-dummy", baseURL: (host.generation === 1 ? chat : gpt).baseUrl };
      box.write(JSON_FILE, { model: `github-copilot/${SOL}`, provider: { "github-copilot": { options } } });
    },
  },
  {
    name: "experimental WebSockets",
    on: 1,
    model: SOL,
    becomes: { 1: "not routed", 2: "routed" },
    async setUp({ box, host, gpt }) {
      await host.login({ type: "api", key: "stored-dummy" });
      box.env.OPENCODE_EXPERIMENTAL_WEBSOCKETS = "true";
      box.write(JSON_FILE, {
        model: `openai/${SOL}`,
        provider: { openai: { options: { baseURL: gpt.baseUrl } } },
      });
    },
  },
  {
    name: "the login Sign in with ChatGPT",
    on: 2,
    model: SOL,
    becomes: { 1: "routed", 2: "not routed" },
    async setUp({ box, host }) {
      await host.login({ ...CHATGPT, ...(host.generation === 2 && { methodID: "chatgpt-token-sharing" }) });
      box.write(JSON_FILE, { model: `openai/${SOL}` });
    },
  },
  {
    name: "Bedrock's Messages endpoint, in each generation's own words",
    on: 2,
    model: `anthropic.${OPUS}`,
    becomes: { 1: "routed", 2: "not routed" },
    plugins: ["notify"],
    setUp({ box, host, claude, plugin }) {
      const model = `anthropic.${OPUS}`;
      const credentials = { accessKeyId: "id-dummy", secretAccessKey: "secret-dummy", region: "us-east-1" };
      const settings = { baseURL: claude.baseUrl, region: "us-east-1", credentials };
      const signed = {
        package: "@opencode/ai/providers/amazon-bedrock/mantle/messages",
        settings,
        models: { [model]: {} },
      };
      box.write(
        JSON_FILE,
        host.generation === 1
          ? { ...custom("@ai-sdk/anthropic", claude.baseUrl, model), plugin: [plugin("notify")] }
          : { model: `mine/${model}`, providers: { mine: signed }, plugins: [{ package: plugin("notify") }] },
      );
    },
  },
  {
    name: "an Azure deployment, in config.json and a later file",
    on: 2,
    model: "our-deployment",
    becomes: "routed",
    setUp({ box, gpt }) {
      box.env.AZURE_RESOURCE_NAME = "dummy";
      const options = { baseURL: gpt.baseUrl, apiKey: "azure-dummy" };
      box.write(`${GLOBAL}/config.json`, { plugin: [] });
      box.write(JSONC_FILE, {
        model: `azure/${SOL}`,
        provider: { azure: { options, models: { [SOL]: { id: "our-deployment" } } } },
      });
    },
  },
];
