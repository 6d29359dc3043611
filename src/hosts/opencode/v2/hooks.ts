import { setTimeout as sleep } from "node:timers/promises";
import type { Plugin } from "@opencode/plugin";
import { LRUCache } from "lru-cache";
import { SettingsError } from "../../../settings/table.ts";
import { type Fields, fields, merge, string } from "../../../values.ts";
import { PROVIDER_ID } from "../names.ts";
import { type Runtime, startRuntime } from "../runtime.ts";
import { explainStartupError, RESTART_2 } from "../startup-error.ts";
import { RPC } from "../steering/channel.ts";
import { findAccess } from "./access.ts";
import { attachAuto } from "./auto.ts";
import type { HostCatalogue } from "./catalogue.ts";
import { describeRequest, type RequestEvent } from "./describe-request.ts";
import { createHttpRequests } from "./http-requests.ts";
import { createMarkerRequests } from "./marker-requests.ts";
import { createKeyMasking } from "./mask-keys.ts";
import type { HostEvent } from "./open-requests.ts";
import { observeTransport } from "./transport-hooks.ts";

const REQUEST_HOOKS = {
  context: "primary",
  compaction: "compaction",
  generate: "generate",
  title: "title",
} as const;
const OURS = { providerID: PROVIDER_ID };

export async function start(context: Plugin.Context, options: Fields): Promise<Runtime> {
  const { session } = context;
  const started = Promise.withResolvers<Runtime>();
  const rpc = await context.rpc.register(RPC, {
    steer: (input) =>
      started.promise.then(
        ({ overrides }) => overrides.command(string(fields(input).session), String(fields(input).text)),
        (error: unknown) => ({ level: "warning", message: explainStartupError(error, RESTART_2).message }),
      ),
    // A reply must be JSON, which has no place for a field that is `undefined`.
    waiting: async () => merge((await started.promise).overrides.waiting()),
  });
  started.resolve(
    startRuntime(options, {
      show: (notice) => void rpc.events.emit("notice", { ...notice }).catch(() => {}),
      homeSteeringTaken: () => void rpc.events.emit("taken", {}).catch(() => {}),
      getSession: (sessionID) => session.get({ sessionID }),
      setMetadata: (sessionID, metadata) => session.update({ sessionID, metadata } as never),
    }),
  );
  return started.promise;
}

/** Puts the router into the host's request hooks, until `stopped` aborts. */
export async function attach(
  context: Plugin.Context,
  runtime: Runtime,
  catalogue: HostCatalogue,
  stopped: AbortSignal,
): Promise<void> {
  const { session } = context;
  const requests = createMarkerRequests(runtime);
  const httpRequests = createHttpRequests(runtime);
  const keys = createKeyMasking(context, runtime, catalogue);
  // Before Auto's hook, which classifies a prompt before any request has shown us a key.
  await session.hook("prompt", keys.mask);
  const autoOnEvent = await attachAuto(context, runtime, catalogue);
  void followEvents(context.event, stopped, (event) => {
    keys.onEvent(event);
    requests.open.onEvent(event);
    httpRequests.open.onEvent(event);
    void autoOnEvent(event);
    const sessionID = String(fields(event.data).sessionID);
    const execution = /^session\.execution\.(started|succeeded|failed|interrupted)$/.exec(event.type)?.[1];
    if (execution) runtime.overrides.setBusy(sessionID, execution === "started");
    if (event.type === "plugin.updated") void catalogue.ready();
    if (event.type === "session.deleted") void runtime.sessions.forget(sessionID);
  });

  const accessFor = (model: RequestEvent["model"]) =>
    findAccess(context, runtime.settings, catalogue, model.id).catch((error: unknown) => {
      throw error instanceof SettingsError ? explainStartupError(error, RESTART_2) : error;
    });

  for (const [hook, kind] of Object.entries(REQUEST_HOOKS)) {
    await session.hook(hook as keyof typeof REQUEST_HOOKS, async (event) => {
      await catalogue.ready();
      // A step can come with no prompt before it, as when the plugin is reloaded in mid-turn.
      if (kind === "primary") await keys.mask();
      if (event.model.providerID === PROVIDER_ID) {
        const access = await accessFor(event.model);
        if (!access.inherited && access.apiKey) runtime.engine.maskClientKey(access.apiKey);
        // The host does this for `openai` alone, whose ChatGPT backend refuses the limit.
        if (access.inherited) delete event.options.maxTokens;
      }
      const described = await describeRequest(context, runtime, catalogue, event, kind);
      // A title has no history in common with its conversation, and so nothing to replay.
      const overHttp = described?.via === "http" && kind !== "title";
      httpRequests.expect(event.sessionID, kind, overHttp ? described.request : undefined);
      if (described?.via === "markers") await requests.revise(event, kind, described);
      if (!described && kind === "primary") runtime.leftAlone(event.sessionID, undefined);
    });
  }

  // A resend goes at once and takes one of the host's few retries. The pause that it skips is added to the next,
  // so that the host waits out as long an outage as it does alone.
  const skippedPauses = new LRUCache<string, number>({ max: 1000 });
  await session.hook("retry", async (event) => {
    const { sessionID, error, attempt, decision } = event;
    const isFirstRetry = attempt <= 2;
    const delay =
      (isFirstRetry ? 0 : (skippedPauses.get(sessionID) ?? 0)) + (decision.retry ? decision.delay : 0);
    const resends = await requests.failed(sessionID, error);
    skippedPauses.set(sessionID, resends ? delay : 0);
    if (resends || decision.retry) event.decision = { retry: true, delay: resends ? 0 : delay };
  });

  /** A stored login outranks any key in the settings, so the right one is put in place on the way out. */
  async function authorize(
    headers: Headers,
    { model, sessionID }: Pick<RequestEvent, "model" | "sessionID">,
  ): Promise<void> {
    const access = await accessFor(model);
    // The ChatGPT backend keeps its cache by this header.
    if (access.inherited) return headers.set("session-id", headers.get("x-session-affinity") ?? sessionID);
    if (access.apiKey) headers.set("authorization", `Bearer ${access.apiKey}`);
    else headers.delete("authorization");
    if (catalogue.configuredUrl(model.id) === undefined) return;
    // The host may have resolved the model before the user's address for it came into view.
    for (const [name, value] of Object.entries(fields(catalogue.provider("openai")?.headers))) {
      if (headers.get(name) === value) headers.delete(name);
    }
  }
  await session.hook("http.request", (event) => authorize(event.request.headers, event), OURS);
  await session.hook(
    "experimental.ws.handshake",
    async (event) => {
      const headers = new Headers(event.headers);
      await authorize(headers, event);
      event.headers = Object.fromEntries(headers);
    },
    OURS,
  );

  await observeTransport(context, runtime, requests);
  await session.hook("http.request", httpRequests.onRequest);
  await session.hook("http.response", httpRequests.onResponse);
  await session.hook("experimental.ws.handshake", httpRequests.onHandshake);
}

const RESUBSCRIBE_MS = 1000;

/** Hands over the host's events until `stopped` aborts. Without them no turn would be seen to end, so it resubscribes. */
export async function followEvents(
  events: Plugin.Context["event"],
  stopped: AbortSignal,
  onEvent: (event: HostEvent) => void,
): Promise<void> {
  while (!stopped.aborted) {
    try {
      for await (const event of events.subscribe({ signal: stopped })) onEvent(event as HostEvent);
    } catch {
      // A stream that breaks is treated like one that ends.
    }
    await sleep(RESUBSCRIBE_MS, undefined, { ref: false });
  }
}
