import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { program } from "./programs.ts";

const DISABLED = [
  "MODELS_FETCH",
  "AUTOUPDATE",
  "LSP_DOWNLOAD",
  "CLAUDE_CODE",
  "EXTERNAL_SKILLS",
  "EMBEDDED_WEB_UI",
];

/** Real OpenCode 1 in a sandbox. */
export function opencode1(box, version) {
  const binary = program(`opencode ${version}`);
  for (const name of DISABLED) box.env[`OPENCODE_DISABLE_${name}`] = "1";
  // Without these two, OpenCode waits for a registry before it loads any plugin.
  box.write(".config/opencode/package-lock.json", {
    packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } },
  });
  mkdirSync(join(box.home, ".config/opencode/node_modules"), { recursive: true });
  let server;
  let url;

  async function api(method, path, body) {
    const init = {
      method,
      headers: { "content-type": "application/json" },
      body: body && JSON.stringify(body),
    };
    const response = await fetch(`${url}${path}`, init);
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return response.status === 204 ? undefined : response.json();
  }

  function promptBody(text, { model, variant, agent, image } = {}) {
    const file = image ? [{ type: "file", mime: "image/png", filename: "a.png", url: image }] : [];
    return { model: model && modelRef(model), variant, agent, parts: [{ type: "text", text }, ...file] };
  }

  const host = {
    generation: 1,
    binary,
    api,
    configure(config) {
      const quiet = { share: "disabled", lsp: false, formatter: false, snapshot: false, permission: "allow" };
      box.write(".config/opencode/opencode.json", { ...quiet, ...config });
    },
    /** The user's own settings for one of the host's providers. */
    provider: (id, options, models) => ({ provider: { [id]: { options, models } } }),
    async login(credential) {
      box.write(".local/share/opencode/auth.json", { openai: credential });
    },
    run: (args, options) => box.start(binary, ["run", ...args], options).exited(),
    async serve() {
      await server?.stop();
      server = box.start(binary, ["serve", "--port", "0"]);
      [url] = await server.printed(/http:\/\/127\.0\.0\.1:\d+/);
    },
    variants: async (model) => {
      const { providerID, modelID } = modelRef(model);
      const { providers } = await api("GET", "/config/providers");
      return Object.keys(providers.find(({ id }) => id === providerID).models[modelID].variants);
    },
    session: async () => (await api("POST", "/session", {})).id,
    /** Resolves when the turn has ended. */
    prompt: (id, text, options) => api("POST", `/session/${id}/message`, promptBody(text, options)),
    /** Resolves when the host has taken the prompt. */
    submit: (id, text, options) => api("POST", `/session/${id}/prompt_async`, promptBody(text, options)),
    messages: (id) => api("GET", `/session/${id}/message`),
    async idle(id) {
      while ((await api("GET", "/session/status"))[id]) await sleep(50);
    },
    remove: (id) => api("DELETE", `/session/${id}`),
    models: async (provider) =>
      Object.keys((await api("GET", "/config/providers")).providers.find(({ id }) => id === provider).models),
    interrupt: (id) => api("POST", `/session/${id}/abort`),
    fork: async (id) => (await api("POST", `/session/${id}/fork`, {})).id,
    async undo(id) {
      const last = (await host.messages(id)).findLast((message) => message.info.role === "user");
      await api("POST", `/session/${id}/revert`, { messageID: last.info.id });
    },
    compact: (id, model) => api("POST", `/session/${id}/summarize`, modelRef(model)),
    subagent: (prompt) => ({ tool: "task", args: { description: "Look", prompt, subagent_type: "general" } }),
  };
  return host;
}

export function modelRef(model) {
  const [providerID, ...rest] = model.split("/");
  return { providerID, modelID: rest.join("/") };
}
