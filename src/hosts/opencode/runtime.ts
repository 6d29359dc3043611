import type { Notice } from "../../routing/notices.ts";
import { readPluginSettings, type Settings } from "../../settings/settings.ts";
import type { Fields } from "../../values.ts";
import { createEngine, type Engine } from "../engine.ts";
import { type Auto, createAuto } from "./auto-mode.ts";
import { createStatusPublisher, type Sessions, type StatusPublisher } from "./publish-status.ts";
import { createSessionStates, type SessionStates } from "./session-state.ts";

/** What either host generation lends the plugin. */
export interface Host extends Sessions {
  show(notice: Notice): void;
}

export interface Runtime {
  readonly settings: Settings;
  readonly engine: Engine;
  readonly statusPublisher: StatusPublisher;
  readonly notes: SessionStates;
  readonly auto: Auto;
  close(): Promise<void>;
}

/** A host that is shutting down may never answer. */
const STATUS_WAIT_MS = 300;

export async function startRuntime(options: Fields, host: Host): Promise<Runtime> {
  const settings = readPluginSettings(options, process.env);
  const statusPublisher = createStatusPublisher(host, () => ({
    log: settings.decisionsLogPath,
    warnings: engine.notices.warnings(),
  }));
  const engine: Engine = await createEngine(settings, {
    fetch: (url, init) => fetch(url, init),
    show: host.show,
    sending(record) {
      statusPublisher.sending(record);
      // From here on the lineage knows the base. A conversation held at one effort has no other memory of it.
      const tracked = record.history_updates_replayed !== null && record.reason !== "updates_unsupported";
      if (record.session && record.kind === "step" && tracked)
        void notes.change(record.session, { unrouted: undefined, routed: true });
    },
    ended: statusPublisher.ended,
    dropped({ session, side }, conversation) {
      if (!session || side) return;
      statusPublisher.unrouted(session);
      if (conversation)
        void notes.change(session, {
          unrouted: { model: conversation.model.id, effort: conversation.stated ?? "" },
        });
    },
  });
  const notes = createSessionStates(engine.notes);
  const auto = createAuto(settings, engine, notes, statusPublisher);
  return {
    settings,
    engine,
    statusPublisher,
    notes,
    auto,
    async close() {
      auto.close();
      await engine.close();
      await Promise.race([
        statusPublisher.settled(),
        new Promise((resolve) => setTimeout(resolve, STATUS_WAIT_MS).unref()),
      ]);
    },
  };
}
