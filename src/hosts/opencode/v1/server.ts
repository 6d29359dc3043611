import { randomUUID } from "node:crypto";
import type { Hooks, PluginInput, PluginOptions } from "@opencode-ai/plugin";
import { providerById } from "../../../catalogue/providers.ts";
import { UserFacingError } from "../../../errors.ts";
import { isOptedIn, isSide } from "../../../routing/call.ts";
import { fields, string } from "../../../values.ts";
import { errorResponse } from "../../fetch/error-response.ts";
import type { Fetch } from "../../fetch/transport.ts";
import { effortIn, intentOf } from "../intent.ts";
import { PROVIDER_ID, VARIANT } from "../names.ts";
import { explainStartupError, RESTART_1 } from "../startup-error.ts";
import type { Adapter } from "./adapter.ts";
import { autoHook } from "./auto.ts";
import { configHooks } from "./config.ts";
import { hostOf } from "./host.ts";
import type { HostState } from "./host-state.ts";
import { needsLogin } from "./provider.ts";
import { tagHeaders } from "./tags.ts";
import { wrapFetch } from "./wrapper.ts";

const SIDE_AGENTS: ReadonlySet<string> = new Set(["title", "compaction", "summary"]);

/**
 * The OpenCode 1 plugin. The host hides whatever goes wrong at start-up, so this module imports no package
 * and always registers the provider, whose first request then reports the error.
 */
export async function server(input: PluginInput, options: PluginOptions = {}): Promise<Hooks> {
  const state: HostState = { own: {}, openai: {}, openaiLogin: {}, storedKey: async () => undefined };
  const started: Adapter | UserFacingError = await import("./adapter.ts")
    .then(({ createAdapter }) => createAdapter(options, hostOf(input), state))
    .catch((error: unknown) => explainStartupError(error, RESTART_1));
  const adapter = started instanceof UserFacingError ? undefined : started;

  const providerFetch: Fetch = async (url, init) => {
    if (started instanceof UserFacingError) return errorResponse(started);
    return started.fetch(url, init).catch((error: unknown) => {
      if (error instanceof UserFacingError) return errorResponse(explainStartupError(error, RESTART_1));
      throw error;
    });
  };

  const instance = randomUUID();
  /** Sessions with a step that was tagged for routing and has not reached the wrapper. */
  const awaited = new Set<string | undefined>();
  const unwrap = wrapFetch(instance, async (request) => {
    if (!isSide(request.tags.intent)) awaited.delete(request.tags.session);
    return started instanceof UserFacingError ? errorResponse(started) : started.route(request);
  });

  const busy = new Set<string>();
  const loginOnly = async (): Promise<boolean> => needsLogin(options, state) && !(await state.storedKey());

  const routeModel = adapter && autoHook(input.client, adapter.auto, busy, loginOnly);

  return {
    ...configHooks(state, options, providerFetch),
    "chat.message": async (...args) => (state.retired ? undefined : routeModel?.(...args)),
    async "chat.headers"({ sessionID: session, agent, model, message }, { headers }) {
      if (state.retired) return;
      const side = SIDE_AGENTS.has(agent);
      const ours = model.providerID === PROVIDER_ID;
      const variant = string(fields(message.model).variant);
      const provider = model.providerID;
      const effort = effortIn(fields(fields(model).variants)[`${variant}`]);
      const intent = intentOf({ provider, variant, effort, side }, false);
      const family = providerById(provider)?.family;
      // Any Claude model checks the history, so even one that takes no new update needs the earlier ones.
      const routable = family?.name === "claude" || family?.model(model.api.id) !== undefined;
      // Where the wrapper cannot take a tag off, it would reach the upstream.
      const wrapped =
        routable && !(provider === "openai" && usesWebSockets(state)) && (adapter || isOptedIn(intent));
      if (ours || wrapped)
        Object.assign(headers, tagHeaders({ instance, session, turn: message.id, provider, intent }));
      if (side || ours) return;
      if (variant === VARIANT) awaited.add(session);
      if (!wrapped) adapter?.status.unrouted(session);
    },
    async "tool.execute.after"({ sessionID, callID }, output) {
      // Its exit is null when the command was killed, and other tools have none.
      const { exit } = fields(output?.metadata);
      if (exit !== undefined) adapter?.toolEnded(sessionID, callID, exit !== 0);
    },
    async event({ event }) {
      if (event.type === "session.status") {
        const { sessionID, status } = event.properties;
        if (status.type === "idle") busy.delete(sessionID);
        else busy.add(sessionID);
      }
      if (event.type === "session.idle") awaited.delete(event.properties.sessionID);
      if (event.type === "session.deleted") await adapter?.sessions.forget(event.properties.info.id);
      if (event.type !== "message.part.updated") return;
      const { part } = event.properties;
      // A tool that throws never reaches `tool.execute.after`.
      if (part.type === "tool" && part.state.status === "error")
        adapter?.toolEnded(part.sessionID, part.callID, true);
      if (part.type === "step-start" && awaited.delete(part.sessionID)) adapter?.bypassed(part.sessionID);
    },
    async dispose() {
      unwrap();
      await adapter?.close();
    },
  };
}

/** The host's WebSocket transport comes with a stored login, and goes around every `fetch`. */
function usesWebSockets({ openaiLogin }: HostState): boolean {
  return (
    openaiLogin.type !== undefined &&
    /^(?:1|true|yes|on)$/i.test(process.env.OPENCODE_EXPERIMENTAL_WEBSOCKETS ?? "")
  );
}
