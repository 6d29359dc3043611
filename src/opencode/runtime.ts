import { createEngine, type Engine } from "../engine.ts";
import type { Notice } from "../routing/notices.ts";
import { readPluginSettings, type Settings } from "../settings/settings.ts";
import type { Fields } from "../values.ts";
import { type Auto, createAuto } from "./auto/auto.ts";
import { type Board, createBoard, type Sessions } from "./board.ts";
import { createSessionNotes, type SessionNotes } from "./session-notes.ts";

/** What either host generation lends the plugin. */
export interface Host extends Sessions {
  show(notice: Notice): void;
}

export interface Runtime {
  readonly settings: Settings;
  readonly engine: Engine;
  readonly board: Board;
  readonly notes: SessionNotes;
  readonly auto: Auto;
  close(): Promise<void>;
}

/** A host that is shutting down may never answer. */
const BOARD_WAIT_MS = 300;

export async function startRuntime(options: Fields, host: Host): Promise<Runtime> {
  const settings = readPluginSettings(options, process.env);
  const board = createBoard(host, () => ({
    log: settings.decisionsLogPath,
    warnings: engine.notices.warnings(),
  }));
  const engine: Engine = await createEngine(settings, {
    fetch: (url, init) => fetch(url, init),
    show: host.show,
    sending(record) {
      board.sending(record);
      // From here on the lineage knows the base. A conversation held at one effort has no other memory of it.
      const tracked = record.history_updates_replayed !== null && record.reason !== "updates_unsupported";
      if (record.session && record.kind === "step" && tracked)
        void notes.change(record.session, { unrouted: undefined, routed: true });
    },
    ended: board.ended,
    dropped({ session, side }, conversation) {
      if (!session || side) return;
      board.unrouted(session);
      if (conversation)
        void notes.change(session, {
          unrouted: { model: conversation.model.id, effort: conversation.stated ?? "" },
        });
    },
  });
  const notes = createSessionNotes(engine.notes);
  const auto = createAuto(settings, engine, notes, board);
  return {
    settings,
    engine,
    board,
    notes,
    auto,
    async close() {
      auto.close();
      await engine.close();
      await Promise.race([
        board.settled(),
        new Promise((resolve) => setTimeout(resolve, BOARD_WAIT_MS).unref()),
      ]);
    },
  };
}
