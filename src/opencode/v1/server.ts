import { isMainThread } from "node:worker_threads";
import type { Hooks, PluginInput, PluginOptions } from "@opencode-ai/plugin";
import { errorResponse } from "../../http/errors.ts";
import { isEffort } from "../../routing/effort.ts";
import type { Notice } from "../../routing/notices.ts";
import { Refusal } from "../../routing/refusal.ts";
import { fields } from "../../wires/values.ts";
import { PROVIDER_ID, PROVIDER_NAME } from "../names.ts";
import { startupRefusal } from "../trouble.ts";
import type { Adapter } from "./adapter.ts";
import { providerModels } from "./models.ts";
import { type Fetch, ownModels, providerBlock } from "./provider.ts";
import { tagHeaders } from "./tags.ts";
import type { HostState } from "./upstream.ts";

const SIDE_AGENTS: ReadonlySet<string> = new Set(["title", "compaction", "summary"]);

/**
 * The OpenCode 1 plugin. The host hides whatever goes wrong at start-up, so this module imports no package
 * and always registers the provider, whose first request then reports the trouble.
 */
export async function server({ client }: PluginInput, options: PluginOptions = {}): Promise<Hooks> {
  const host: HostState = { own: {}, storedKey: async () => undefined };
  let block: Record<string, unknown> | undefined;

  function show({ level, message }: Notice): void {
    client.tui
      .showToast({ body: { title: PROVIDER_NAME, message, variant: level, duration: 10_000 } })
      .catch(() => {});
    // Under the terminal UI the plugin runs in a worker, and printing would spoil the screen.
    if (isMainThread) process.stderr.write(`${PROVIDER_ID}: ${message}\n`);
  }

  const started: Adapter | Refusal = await import("./adapter.ts")
    .then(({ createAdapter }) => createAdapter(options, host, show))
    .catch(startupRefusal);
  const adapter = started instanceof Refusal ? undefined : started;

  const routedFetch: Fetch = async (input, init) => {
    if (started instanceof Refusal) return errorResponse(started);
    return started.fetch(input, init).catch((error: unknown) => {
      if (error instanceof Refusal) return errorResponse(startupRefusal(error));
      throw error;
    });
  };

  return {
    async config(config) {
      config.provider ??= {};
      if (block && config.provider[PROVIDER_ID] === block) return;
      host.own = fields(config.provider[PROVIDER_ID]);
      block = providerBlock(host.own, routedFetch);
      config.provider[PROVIDER_ID] = block;
    },
    // The one hook that sees the host's catalogue before the configured providers are read.
    provider: {
      id: "openai",
      async models({ models }) {
        if (block) block.models = providerModels(models, ownModels(host.own));
        return models;
      },
    },
    auth: {
      provider: PROVIDER_ID,
      methods: [{ type: "api", label: "Upstream API key" }],
      async loader(stored) {
        host.storedKey = () => stored().then((auth) => (auth?.type === "api" ? auth.key : undefined));
        return {};
      },
    },
    async "chat.headers"({ sessionID, agent, model, message }, { headers }) {
      if (model.providerID !== PROVIDER_ID) return;
      const variant = String(fields(message.model).variant);
      const pin = [fields(fields(fields(model).variants)[variant]).reasoningEffort, variant].find(isEffort);
      Object.assign(
        headers,
        tagHeaders({ session: sessionID, turn: message.id, side: SIDE_AGENTS.has(agent), pin }),
      );
    },
    async "tool.execute.after"({ sessionID, callID }, output) {
      // Its exit is null when the command was killed, and other tools have none.
      const { exit } = fields(output?.metadata);
      if (exit !== undefined) adapter?.toolEnded(sessionID, callID, exit !== 0);
    },
    async event({ event }) {
      // A tool that throws never reaches `tool.execute.after`.
      const part = event.type === "message.part.updated" ? event.properties.part : undefined;
      if (part?.type === "tool" && part.state.status === "error")
        adapter?.toolEnded(part.sessionID, part.callID, true);
    },
    dispose: async () => adapter?.close(),
  };
}
