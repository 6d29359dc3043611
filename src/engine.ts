import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { loadClassifier, loadFindSecrets } from "./classifiers/load.ts";
import type { Service } from "./classifiers/service.ts";
import { createExchange, type Exchange } from "./http/exchange.ts";
import { createTracer, type Observer, type Tracer } from "./log/trace.ts";
import { createLogWriter } from "./log/writer.ts";
import { createWeigher, type Weigher } from "./routing/auto.ts";
import type { Classifier, ClassifierName } from "./routing/classifier.ts";
import { createGather } from "./routing/evidence.ts";
import { createJudge, type Judge } from "./routing/judge.ts";
import { createNotices, type Notice, type Notices } from "./routing/notices.ts";
import { createPredictor } from "./routing/predictor.ts";
import { createRouter, type Router } from "./routing/router.ts";
import type { Notes, Store } from "./routing/store.ts";
import type { Settings } from "./settings/settings.ts";
import { createRecords } from "./stores/records.ts";
import { openSqliteStore } from "./stores/sqlite.ts";

/** What a host lends the router. */
export interface Surroundings extends Observer {
  readonly fetch: Service["fetch"];
  /** In place of SQLite. `where` names it to the user. */
  readonly store?: { readonly opened: Store; readonly where: string } | undefined;
  show(notice: Notice): void;
}

/** The router with its classifier, store and log: all that the hosts share. */
export interface Engine {
  readonly exchange: Exchange;
  /** For a host that sends the request itself. */
  readonly route: Router;
  readonly tracer: Tracer;
  readonly weigher: Weigher;
  readonly notices: Notices;
  readonly notes: Notes;
  /** Keeps a credential that the host came by out of the classifier's evidence. */
  conceal(key: string): void;
  close(): Promise<void>;
}

export async function createEngine(settings: Settings, surroundings: Surroundings): Promise<Engine> {
  const notices = createNotices(surroundings.show);
  const hostKeys = new LRUCache<string, true>({ max: 64 });
  const judgeOf = async (name: ClassifierName): Promise<Judge> => {
    const classifier = await loadClassifier(name, settings, surroundings.fetch);
    return createJudge(
      settings.keyless && name === "rules" ? announced(classifier, notices) : classifier,
      settings,
      notices,
    );
  };
  const [judge, findSecrets] = await Promise.all([
    judgeOf(settings.classifier),
    loadFindSecrets(settings, () => hostKeys.keys()),
  ]);
  const tierJudge = settings.auto.classifier === judge.name ? judge : await judgeOf(settings.auto.classifier);

  const { store } = surroundings;
  const database = join(settings.stateDir, "state.db");
  const records = createRecords(
    () => store?.opened ?? openSqliteStore(database),
    store?.where ?? database,
    notices,
  );
  // The rules answer at once, so there is no wait to save.
  const predictor = settings.predict && judge.name !== "rules" ? createPredictor(records) : undefined;
  const router = createRouter(
    { controls: settings, judge, predictor, gather: createGather(findSecrets) },
    records,
  );

  const log = settings.decisionsLogPath ? createLogWriter(settings.decisionsLogPath, notices) : undefined;
  const tracer = createTracer({
    ...surroundings,
    modelChosen: (record) => log?.append(JSON.stringify(record)),
    ended(record) {
      log?.append(JSON.stringify(record));
      surroundings.ended?.(record);
    },
  });
  process.prependListener("exit", tracer.flush);

  return {
    exchange: createExchange(router, notices, tracer),
    route: router,
    weigher: createWeigher({
      controls: settings,
      limits: settings.auto,
      tierJudge,
      effortJudge: judge,
      findSecrets,
      notices,
    }),
    tracer,
    notices,
    notes: records,
    conceal: (key) => void hostKeys.set(key, true),
    async close() {
      process.off("exit", tracer.flush);
      judge.close();
      tierJudge.close();
      tracer.flush();
      await predictor?.save();
      await Promise.all([log?.close(), records.close(), store?.opened.close()]);
    },
  };
}

/** Says so at first use, because a host shows no notice while it is still starting. */
function announced(classifier: Classifier, notices: Notices): Classifier {
  return {
    ...classifier,
    ask(question, signal) {
      notices.raise(
        "keyless",
        "No Jev key is set, so built-in rules choose the effort. Set JEV_API_KEY to use Jev.",
        "info",
      );
      return classifier.ask(question, signal);
    },
  };
}
