import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { rules } from "./classifiers/rules.ts";
import type { Service } from "./classifiers/service.ts";
import { createExchange, type Exchange } from "./http/exchange.ts";
import { createTracer, type Observer, type Tracer } from "./log/trace.ts";
import { createLogWriter } from "./log/writer.ts";
import type { Classifier } from "./routing/classifier.ts";
import { createGather } from "./routing/evidence.ts";
import type { FindSecrets } from "./routing/excerpt.ts";
import { createJudge } from "./routing/judge.ts";
import { createNotices, type Notice, type Notices } from "./routing/notices.ts";
import { createPredictor } from "./routing/predictor.ts";
import { createRouter, type Router } from "./routing/router.ts";
import type { Notes } from "./routing/store.ts";
import type { Settings } from "./settings/settings.ts";
import { createRecords } from "./stores/records.ts";
import { openSqliteStore } from "./stores/sqlite.ts";

/** What a host lends the router. */
export interface Surroundings extends Observer {
  readonly fetch: Service["fetch"];
  show(notice: Notice): void;
}

/** The router with its classifier, store and log: all that the hosts share. */
export interface Engine {
  readonly exchange: Exchange;
  /** For a host that sends the request itself. */
  readonly route: Router;
  readonly tracer: Tracer;
  readonly notices: Notices;
  readonly notes: Notes;
  /** Keeps a credential that the host came by out of the classifier's evidence. */
  conceal(key: string): void;
  close(): Promise<void>;
}

export async function createEngine(settings: Settings, surroundings: Surroundings): Promise<Engine> {
  const notices = createNotices(surroundings.show);
  const hostKeys = new LRUCache<string, true>({ max: 64 });
  const ownKeys = () => [
    settings.jevApiKey,
    settings.upstreamApiKey,
    process.env.OPENAI_API_KEY,
    ...hostKeys.keys(),
  ];
  const [classifier, findSecrets] = await loadClassifier(settings, surroundings, ownKeys);
  const judge = createJudge(
    settings.keyless ? announced(classifier, notices) : classifier,
    settings,
    notices,
  );

  const database = join(settings.stateDir, "state.db");
  const records = createRecords(() => openSqliteStore(database), database, notices);
  // The rules answer at once, so there is no wait to save.
  const predictor = settings.predict && classifier !== rules ? createPredictor(records) : undefined;
  const router = createRouter(
    { controls: settings, judge, predictor, gather: createGather(findSecrets) },
    records,
  );

  const log = settings.decisionsLogPath ? createLogWriter(settings.decisionsLogPath, notices) : undefined;
  const tracer = createTracer({
    ...surroundings,
    ended(record) {
      log?.append(JSON.stringify(record));
      surroundings.ended?.(record);
    },
  });
  process.prependListener("exit", tracer.flush);

  return {
    exchange: createExchange(router, notices, tracer),
    route: router,
    tracer,
    notices,
    notes: records,
    conceal: (key) => void hostKeys.set(key, true),
    async close() {
      process.off("exit", tracer.flush);
      judge.close();
      tracer.flush();
      await predictor?.save();
      await Promise.all([log?.close(), records.close()]);
    },
  };
}

/** The SDK and the secret rules are loaded only when text is going to leave the process. */
async function loadClassifier(
  { classifier, jevBaseUrl, jevApiKey, jevModel }: Settings,
  { fetch }: Surroundings,
  ownKeys: () => (string | undefined)[],
): Promise<[Classifier, FindSecrets]> {
  if (classifier === "rules") return [rules, () => []];
  const [{ createSystemOne }, { createFindSecrets }] = await Promise.all([
    import("./classifiers/system-one.ts"),
    import("./classifiers/secrets.ts"),
  ]);
  return [
    createSystemOne({ baseUrl: jevBaseUrl, apiKey: jevApiKey, fetch }, jevModel),
    createFindSecrets(ownKeys),
  ];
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
