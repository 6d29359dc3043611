import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { createPromptClassifier, type PromptClassifier } from "../auto/classify-prompt.ts";
import { loadClassifier, loadRedactor } from "../classifiers/registry.ts";
import type { Service } from "../classifiers/service.ts";
import { createTracer, type Observer, type Tracer } from "../log/trace.ts";
import { createLogWriter } from "../log/writer.ts";
import type { Classifier, ClassifierName } from "../routing/classifier.ts";
import { type ClassifierClient, createClassifierClient } from "../routing/classifier-client.ts";
import { createGather } from "../routing/evidence/gather-evidence.ts";
import type { Notes, Store } from "../routing/lineage/store.ts";
import { createNotices, type Notice, type Notices } from "../routing/notices.ts";
import { createPredictor } from "../routing/predictor.ts";
import { createRouter, type Router } from "../routing/router.ts";
import type { Settings } from "../settings/settings.ts";
import { openSqliteStore } from "../stores/sqlite.ts";
import { createRecords } from "../stores/with-memory-fallback.ts";
import { createExchange, type Exchange } from "./fetch/exchange.ts";

/** What a host lends the router. */
export interface HostServices extends Observer {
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
  readonly promptClassifier: PromptClassifier;
  readonly notices: Notices;
  readonly notes: Notes;
  /** Keeps a credential that the host came by out of the classifier's evidence. */
  addSecret(key: string): void;
  close(): Promise<void>;
}

export async function createEngine(settings: Settings, host: HostServices): Promise<Engine> {
  const notices = createNotices(host.show);
  const hostKeys = new LRUCache<string, true>({ max: 64 });
  const judgeOf = async (name: ClassifierName): Promise<ClassifierClient> => {
    const classifier = await loadClassifier(name, settings, host.fetch);
    return createClassifierClient(
      settings.keyless && name === "rules" ? announced(classifier, notices) : classifier,
      settings,
      notices,
    );
  };
  const [judge, redactor] = await Promise.all([
    judgeOf(settings.classifier),
    loadRedactor(settings, () => hostKeys.keys()),
  ]);
  const tierClassifier =
    settings.auto.classifier === judge.name ? judge : await judgeOf(settings.auto.classifier);

  const { store } = host;
  const database = join(settings.stateDir, "state.db");
  const records = createRecords(
    () => store?.opened ?? openSqliteStore(database),
    store?.where ?? database,
    notices,
  );
  // The rules answer at once, so there is no wait to save.
  const predictor = settings.predict && judge.name !== "rules" ? createPredictor(records) : undefined;
  const router = createRouter(
    { controls: settings, judge, predictor, gather: createGather(redactor) },
    records,
  );

  const log = settings.decisionsLogPath ? createLogWriter(settings.decisionsLogPath, notices) : undefined;
  const tracer = createTracer({
    ...host,
    modelChosen: (record) => log?.append(JSON.stringify(record)),
    ended(record) {
      log?.append(JSON.stringify(record));
      host.ended?.(record);
    },
  });
  process.prependListener("exit", tracer.flush);

  return {
    exchange: createExchange(router, notices, tracer),
    route: router,
    promptClassifier: createPromptClassifier({
      controls: settings,
      limits: settings.auto,
      tierClassifier,
      effortClassifier: judge,
      redactor,
      notices,
    }),
    tracer,
    notices,
    notes: records,
    addSecret: (key) => void hostKeys.set(key, true),
    async close() {
      process.off("exit", tracer.flush);
      judge.close();
      tierClassifier.close();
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
