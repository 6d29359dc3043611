import { isSigned } from "../../catalogue/providers.ts";
import { type Call, isOptedIn, isSide } from "../../routing/call.ts";
import type { Notice } from "../../routing/notices.ts";
import type { Conversation } from "../../routing/read/conversation.ts";
import { readPluginSettings, type Settings } from "../../settings/settings.ts";
import type { Fields } from "../../values.ts";
import type { FindEndpoint } from "../../wires/registry.ts";
import { createEngine, type Engine } from "../engine.ts";
import type { HostContext } from "../fetch/create-engine-fetch.ts";
import { type Auto, createAuto } from "./auto/auto-mode.ts";
import { keysIn } from "./config/provider-keys.ts";
import { type HostRequest, noteNotRouted } from "./models/resolve-request.ts";
import { createAncestry } from "./session/ancestry.ts";
import { createOverrides, type Overrides, type SteeredRequest } from "./session/overrides.ts";
import { createStatusPublisher, type Sessions, type StatusPublisher } from "./session/publish-status.ts";
import { createSessionStates, type SessionStates } from "./session/state.ts";

/** What either generation of OpenCode provides to the plugin. */
export interface Host extends Sessions {
  show(notice: Notice): void;
  /** Tells the terminal UI that what `/jev` set on the home screen has gone to a session. */
  homeSteeringTaken(): void;
}

/** The part of the plugin that both generations share. */
export interface Runtime {
  readonly settings: Settings;
  readonly engine: Engine;
  readonly status: StatusPublisher;
  readonly sessions: SessionStates;
  readonly auto: Auto;
  readonly overrides: Overrides;
  /** Keeps the keys in these settings or logins from the classifier, whichever provider a request is for. */
  maskKeysIn(settings: unknown): void;
  /** What the router is told about a request. */
  describe(request: SteeredRequest): HostContext & Omit<Call, "signal" | "upstream">;
  /** Notes that a step went out untouched, so that its session keeps its cache if it is routed later. */
  leftAlone(session: string, conversation: Conversation | undefined): void;
  close(): Promise<void>;
}

/** A host that is shutting down may never answer. */
const STATUS_WAIT_MS = 300;

export async function startRuntime(options: Fields, host: Host): Promise<Runtime> {
  const settings = readPluginSettings(options, process.env);
  const status = createStatusPublisher(host, () => ({
    log: settings.decisionsLogPath,
    warnings: engine.notices.warnings(),
  }));
  const engine: Engine = await createEngine(settings, {
    fetch: (url, init) => fetch(url, init),
    secrets: keysIn(process.env),
    soleWriter: true,
    show: host.show,
    sending(record, { isTagged = false }) {
      const { session, kind } = record;
      status.sending(
        record,
        session && kind !== "side" ? overrides.sending(session, record, isTagged) : undefined,
      );
      // From here on the lineage knows the request-level effort.
      if (session && kind === "step" && record.lineage_status !== "untracked")
        void sessions.change(session, { unrouted: undefined, routed: true });
    },
    ended: status.ended,
  });
  const sessions = createSessionStates(engine.store);
  const ancestry = createAncestry(host.getSession);
  const overrides = createOverrides({
    settings,
    sessions,
    status,
    ancestry,
    onTaken: host.homeSteeringTaken,
    notices: engine.notices,
    show: host.show,
  });
  const auto = createAuto({ settings, engine, sessions, status, overrides, show: host.show });

  function leftAlone(session: string, conversation: Conversation | undefined): void {
    status.unrouted(session);
    void overrides.cancelTurnEffort(session);
    if (conversation?.purpose.kind !== "step") return;
    const unrouted = { model: conversation.model.id, effort: conversation.requestEffort ?? "" };
    void sessions.change(session, { unrouted });
  }

  return {
    settings,
    engine,
    status,
    sessions,
    auto,
    overrides,
    maskKeysIn(given) {
      for (const key of keysIn(given)) engine.maskClientKey(key);
    },
    describe: ({ model: _, session, turn, intent, ...request }) => ({
      ...request,
      session,
      turn,
      intent,
      onLeftAlone: (conversation) => leftAlone(session, conversation),
      // The host asks for them only along with a variant's effort, and a routed step has none.
      wantsSummaries: isOptedIn(intent),
      conversationId: session || undefined,
      parentId: request.parentSession,
      hasVariants: true,
      prefetched: isSide(intent) ? undefined : auto.takePrefetched(session, turn),
    }),
    leftAlone,
    async close() {
      auto.close();
      await engine.close();
      await Promise.race([
        status.flush(),
        new Promise((resolve) => setTimeout(resolve, STATUS_WAIT_MS).unref()),
      ]);
    },
  };
}

/**
 * Whether a request is on a wire that carries updates, which a login can change whatever the model's package.
 * If not, the step is noted as left alone, and a user who asked for routing is told why.
 */
export function checkWire(
  { engine, leftAlone }: Runtime,
  endpointAt: FindEndpoint,
  { session, provider, model, intent }: HostRequest,
  { url, headers }: { readonly url: string | URL; readonly headers: Headers },
): boolean {
  const credential = headers.get("authorization");
  if (endpointAt(new URL(url), { provider, credential })) return true;
  if (isSide(intent)) return false;
  leftAlone(session, undefined);
  if (isOptedIn(intent)) noteNotRouted(engine.notices, `${provider}/${model}`, whyNoWire(url, credential));
  return false;
}

function whyNoWire(url: string | URL, credential: string | null): string {
  if (isSigned({ credential }))
    return "its requests are signed with SigV4 and so cannot be edited, unlike those with a Bedrock API key";
  const api = String(url).includes("/chat/completions") ? "the Chat Completions API" : "another API";
  return `with this login it is reached through ${api}, which carries no effort updates`;
}
