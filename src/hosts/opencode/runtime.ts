import type { RequestContext } from "../../log/to-record.ts";
import { type Call, isOptedIn, isSide } from "../../routing/call.ts";
import type { Conversation } from "../../routing/conversation.ts";
import type { Notice } from "../../routing/notices.ts";
import { readPluginSettings, type Settings } from "../../settings/settings.ts";
import type { Fields } from "../../values.ts";
import { createEngine, type Engine } from "../engine.ts";
import type { HostContext } from "../fetch/create-engine-fetch.ts";
import { type Auto, createAuto } from "./auto-mode.ts";
import { PROVIDER_ID } from "./names.ts";
import { createStatusPublisher, type Sessions, type StatusPublisher } from "./publish-status.ts";
import type { ResolvedRequest } from "./resolve-request.ts";
import { createSessionStates, type SessionStates } from "./session-state.ts";

/** What either generation of OpenCode provides to the plugin. */
export interface Host extends Sessions {
  show(notice: Notice): void;
}

/** What either generation knows about a request. */
export interface HostRequest extends RequestContext, ResolvedRequest {
  readonly session: string;
  readonly provider: string;
  /** The model's id in the host. */
  readonly model: string;
}

/** The part of the plugin that both generations share. */
export interface Runtime {
  readonly settings: Settings;
  readonly engine: Engine;
  readonly status: StatusPublisher;
  readonly sessions: SessionStates;
  readonly auto: Auto;
  /** What the router is told about a request. */
  describe(request: HostRequest): Promise<HostContext & Omit<Call, "signal" | "upstream">>;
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
    show: host.show,
    sending(record) {
      status.sending(record);
      // From here on the lineage knows the request-level effort.
      if (record.session && record.kind === "step" && record.lineage_status !== "untracked")
        void sessions.change(record.session, { unrouted: undefined, routed: true });
    },
    ended: status.ended,
  });
  const sessions = createSessionStates(engine.store);
  const auto = createAuto(settings, engine, sessions, status);

  function leftAlone(session: string, conversation: Conversation | undefined): void {
    status.unrouted(session);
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
    describe: async ({ session, turn, provider, intent, knownAs, prices }) => ({
      session,
      turn,
      provider,
      knownAs,
      prices,
      intent,
      onLeftAlone: (conversation) => leftAlone(session, conversation),
      // The host asks for them only along with a variant's effort, and a routed step has none.
      wantsSummaries: isOptedIn(intent),
      bounds: engine.bounds,
      conversationId: session || undefined,
      hasVariants: true,
      defaultEffort: provider === PROVIDER_ID ? (settings.baseEffort ?? "medium") : undefined,
      prefetched: isSide(intent) ? undefined : auto.takePrefetched(session, turn),
      sessionHistory: await sessions.read(session),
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
