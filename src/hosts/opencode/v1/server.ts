import { randomUUID } from "node:crypto";
import type { Hooks, PluginInput, PluginOptions } from "@opencode-ai/plugin";
import { UserFacingError } from "../../../errors.ts";
import { isOptedIn, isSide } from "../../../routing/call.ts";
import { type Fields, fields, string } from "../../../values.ts";
import { errorResponse } from "../../fetch/error-response.ts";
import type { Fetch } from "../../fetch/transport.ts";
import { keyFromVariables, sendsText } from "../config/provider-keys.ts";
import { noteNotRouted } from "../models/resolve-request.ts";
import { PROVIDER_ID } from "../names.ts";
import { explainStartupError, isOnRoutedWire, RESTART_1, routeWhileBroken } from "../startup-error.ts";
import { fromCommandName } from "../steering/channel.ts";
import type { Adapter } from "./adapter.ts";
import { autoHook } from "./auto.ts";
import { configHooks } from "./config.ts";
import { type HostState, hostOf, showWaiting } from "./host.ts";
import { needsLogin } from "./provider.ts";
import { storedLogins } from "./stored-logins.ts";
import { AROUND_BY_PLUGIN, taggingHooks } from "./tag-requests.ts";
import { type Intercepted, type Tags, wrapFetch } from "./wrapper.ts";

/**
 * The OpenCode 1 plugin. The host hides whatever goes wrong at start-up, so this module imports no package
 * and always registers the provider, whose first request then reports the error.
 */
export async function server(input: PluginInput, options: PluginOptions): Promise<Hooks> {
  const state: HostState = {
    routerBlock: {},
    openai: {},
    openaiLogin: {},
    providers: () => ({}),
    storedKey: async () => undefined,
  };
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
  /** The tags of each session's latest step, if it had any. */
  const tagged = new Map<string, Tags>();
  /** Whether a provider's tagged requests reach the wrapper. Absent until the first has gone out. */
  const reachesWrapper = new Map([[PROVIDER_ID, true]]);
  async function intercept(request: Intercepted): Promise<Response> {
    const { url, init, tags, next } = request;
    reachesWrapper.set(tags.provider, true);
    if (!(started instanceof UserFacingError)) return started.route(request);
    if (await isOnRoutedWire(tags.provider, { url, headers: init.headers })) return errorResponse(started);
    tellOnce(started);
    return next(url, init);
  }
  const unwrap = wrapFetch(instance, intercept);

  let told = false;
  function tellOnce({ message }: UserFacingError): void {
    if (!told) hostOf(input).show({ level: "warning", message });
    told = true;
  }

  async function steer({ session, text }: Fields): Promise<void> {
    if (started instanceof UserFacingError)
      return hostOf(input).show({ level: "warning", message: started.message });
    hostOf(input).show(await started.overrides.command(string(session), String(text)));
    if (session === undefined) showWaiting(input, started.overrides.waiting());
  }

  const loginOnly = async (): Promise<boolean> => needsLogin(options, state) && !(await state.storedKey());

  const routeModel = adapter && autoHook(input.client, adapter, loginOnly);

  return {
    ...configHooks(state, options, providerFetch),
    async "chat.message"(...args) {
      if (state.retired) return;
      // Auto classifies a prompt before any request has shown us a key.
      if (adapter && sendsText(adapter.settings)) adapter.maskKeysIn(providerSettings(state));
      await routeModel?.(...args);
    },
    ...taggingHooks({
      instance,
      state,
      route: adapter ? adapter.settings.route : routeWhileBroken(started, options.route),
      notices: adapter?.engine.notices,
      reachesWrapper,
      onTagged(tags) {
        // A plugin that started after ours may have put back the fetch that it saw on being imported.
        if (!reachesWrapper.has(tags.provider)) wrapFetch(instance, intercept);
        if (!isSide(tags.intent)) tagged.set(tags.session, tags);
      },
      onUntagged(session) {
        tagged.delete(session);
        adapter?.leftAlone(session, undefined);
        if (started instanceof UserFacingError && options.route) tellOnce(started);
      },
    }),
    async "tool.execute.after"({ sessionID, callID }, output) {
      // Its exit is null when the command was killed, and other tools have none.
      const { exit } = fields(output?.metadata);
      if (exit !== undefined) adapter?.toolEnded(sessionID, callID, exit !== 0);
    },
    async event({ event }) {
      if (event.type === "session.status") {
        const { sessionID, status } = event.properties;
        adapter?.overrides.setBusy(sessionID, status.type !== "idle");
      }
      const steering =
        event.type === "tui.command.execute" && fromCommandName("steer", event.properties.command);
      if (steering && !state.retired) await steer(steering);
      if (event.type === "session.idle") tagged.delete(event.properties.sessionID);
      if (event.type === "session.deleted") await adapter?.sessions.forget(event.properties.info.id);
      if (event.type !== "message.part.updated") return;
      const { part } = event.properties;
      // A tool that throws never reaches `tool.execute.after`.
      if (part.type === "tool" && part.state.status === "error")
        adapter?.toolEnded(part.sessionID, part.callID, true);
      // A reply has begun, so its request would have passed the wrapper by now.
      const step = part.type === "step-start" && tagged.get(part.sessionID);
      if (!step || reachesWrapper.has(step.provider)) return;
      reachesWrapper.set(step.provider, false);
      adapter?.leftAlone(step.session, undefined);
      if (adapter && isOptedIn(step.intent))
        noteNotRouted(adapter.engine.notices, `${step.provider}/${step.model}`, AROUND_BY_PLUGIN);
    },
    async dispose() {
      unwrap();
      await adapter?.close();
    },
  };
}

/** All that may hold a provider's key. */
function providerSettings({ providers, routerBlock }: HostState): unknown[] {
  const blocks = [...Object.values(providers()), routerBlock];
  return [blocks, blocks.map((block) => keyFromVariables(fields(block).env)), storedLogins()];
}
