import { modelRef } from "./opencode-1.ts";
import { program } from "./programs.ts";

const DISABLED = ["MODELS_FETCH", "AUTOUPDATE", "FREE_MODELS", "CLAUDE_CODE", "FFF"];

/** Real OpenCode 2 in a sandbox, with the same methods as OpenCode 1 has here. */
export function opencode2(box, version) {
  const binary = program(`opencode ${version}`);
  for (const name of DISABLED) box.env[`OPENCODE_DISABLE_${name}`] = "1";
  let server;
  let url;
  let defaultModel;

  async function api(method, path, body) {
    const headers = { "content-type": "application/json", authorization: `Basic ${btoa("opencode:dummy")}` };
    const response = await fetch(`${url}/api${path}`, {
      method,
      headers,
      body: body && JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    const reply = response.status === 204 ? undefined : await response.json();
    return reply?.data ?? reply;
  }

  const host = {
    generation: 2,
    binary,
    api,
    configure(config) {
      defaultModel = config.model;
      const permissions = [{ action: "*", resource: "*", effect: "allow" }];
      box.write(".config/opencode/opencode.json", {
        autoupdate: false,
        share: "disabled",
        permissions,
        ...config,
      });
    },
    provider: (id, settings, models) => ({ providers: { [id]: { settings, models } } }),
    async login({ type, key, accountId, methodID = "chatgpt-browser", ...tokens }) {
      await host.serve();
      const metadata = { accountID: accountId };
      const value = type === "api" ? { type: "key", key } : { type, methodID, ...tokens, metadata };
      await api("POST", "/credential", { integrationID: "openai", value, activate: true });
    },
    run: (args, options) => box.start(binary, ["run", "--standalone", "--auto", ...args], options).exited(),
    async serve() {
      await server?.stop();
      server = box.start(binary, ["serve", "--port", "0"], { env: { OPENCODE_PASSWORD: "dummy" } });
      [url] = await server.printed(/http:\/\/127\.0\.0\.1:\d+/);
    },
    async variants(model) {
      const { providerID, modelID } = modelRef(model);
      const found = (await api("GET", "/model")).find(
        (each) => each.providerID === providerID && each.id === modelID,
      );
      return found.variants.map(({ id }) => id);
    },
    session: async (directory = box.project) =>
      (await api("POST", "/session", { location: { directory } })).id,
    async submit(id, text, { model, variant, agent, image, delivery } = {}) {
      if (model || variant) await host.select(id, model ?? defaultModel, variant);
      if (agent) await api("POST", `/session/${id}/agent`, { agent });
      await api("POST", `/session/${id}/prompt`, {
        text,
        delivery,
        files: image && [{ uri: image, name: "a.png" }],
      });
    },
    select(id, model, variant) {
      const { providerID, modelID } = modelRef(model);
      return api("POST", `/session/${id}/model`, { model: { providerID, id: modelID, variant } });
    },
    idle: (id) => api("POST", `/experimental/session/${id}/wait`),
    async prompt(id, text, options) {
      await host.submit(id, text, options);
      await host.idle(id);
    },
    messages: (id) => api("GET", `/session/${id}/context`),
    remove: (id) => api("DELETE", `/session/${id}`),
    models: async (provider) =>
      (await api("GET", "/model")).filter((each) => each.providerID === provider).map(({ id }) => id),
    interrupt: (id) => api("POST", `/session/${id}/interrupt`),
    fork: async (id) => (await api("POST", `/session/${id}/fork`, {})).id,
    async undo(id) {
      const last = (await host.messages(id)).findLast((message) => message.type === "user");
      await api("POST", `/session/${id}/revert/stage`, { messageID: last.id, files: false });
      await api("POST", `/session/${id}/revert/commit`);
    },
    async compact(id) {
      await api("POST", `/session/${id}/compact`, {});
      await host.idle(id);
    },
    subagent: (prompt) => ({ tool: "subagent", args: { description: "Look", prompt, agent: "general" } }),
  };
  return host;
}
