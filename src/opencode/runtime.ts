import { LRUCache } from "lru-cache";
import { createEngine, type Engine } from "../engine.ts";
import type { Notice } from "../routing/notices.ts";
import { readPluginSettings, type Settings } from "../settings/settings.ts";
import type { Fields } from "../wires/values.ts";
import { type Board, createBoard, type Sessions } from "./board.ts";

/** What either host generation lends the plugin. */
export interface Host extends Sessions {
  show(notice: Notice): void;
}

export interface Runtime {
  readonly settings: Settings;
  readonly engine: Engine;
  readonly board: Board;
  /** The request-level effort that each unrouted conversation last used, for when it switches to `jev`. */
  readonly unroutedBases: LRUCache<string, string>;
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
    sending: board.sending,
    ended: board.ended,
    dropped: ({ session, side }) => session && !side && board.unrouted(session),
  });
  return {
    settings,
    engine,
    board,
    unroutedBases: new LRUCache({ max: 1000 }),
    async close() {
      await engine.close();
      await Promise.race([
        board.settled(),
        new Promise((resolve) => setTimeout(resolve, BOARD_WAIT_MS).unref()),
      ]);
    },
  };
}
