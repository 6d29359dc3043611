import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { createPromptClassifier, type PromptClassifier } from "../auto/classify-prompt.ts";
import { type ClassifierName, loadClassifier } from "../classifiers/registry.ts";
import type { Service } from "../classifiers/service.ts";
import { type ModelChoice, toModelRecord } from "../log/to-record.ts";
import { createTracer, type DecisionObserver, type Trace, type Tracer } from "../log/trace.ts";
import { createLogWriter } from "../log/writer.ts";
import { UNMASKED } from "../redaction/excerpt.ts";
import { createRedactor } from "../redaction/redactor.ts";
import type { Call } from "../routing/call.ts";
import type { Classifier } from "../routing/classifier/classifier.ts";
import { type ClassifierClient, createClassifierClient } from "../routing/classifier/client.ts";
import { createPredictor } from "../routing/decide/prediction/predictor.ts";
import type { QuotaWindow } from "../routing/decide/quota.ts";
import type { EffortBounds } from "../routing/decide/which-effort.ts";
import { createGather } from "../routing/evidence/gather-evidence.ts";
import type { KeyValueStore, Store } from "../routing/lineage/store.ts";
import { createNotices, type Notice, type Notices } from "../routing/notices.ts";
import { createRouter, type Router } from "../routing/router.ts";
import { createStripChecks, type StripChecks } from "../routing/send/strip-checks.ts";
import type { Settings } from "../settings/settings.ts";
import { openSqliteStore } from "../stores/sqlite.ts";
import { withMemoryFallback } from "../stores/with-memory-fallback.ts";

/** What a host provides to the engine. */
export interface HostServices extends DecisionObserver {
  /** For calls to the classifier. */
  readonly fetch: Service["fetch"];
  /** In place of SQLite. `where` names it to the user. */
  readonly store?: { readonly opened: Store; readonly where: string } | undefined;
  /** A conversation of this host is handled by one process at a time. */
  readonly soleWriter?: boolean;
  /** The host's own secrets, which must never reach a classifier. */
  readonly secrets?: readonly (string | undefined)[];
  show(notice: Notice): void;
}

/** The router with its classifier, store and log: all that the hosts share. */
export interface Engine {
  readonly router: Router;
  readonly enabled: boolean;
  /** The bounds of a request that has no narrower ones. */
  readonly bounds: EffortBounds;
  readonly stripChecks: StripChecks;
  readonly tracer: Tracer;
  readonly promptClassifier: PromptClassifier;
  readonly notices: Notices;
  readonly store: KeyValueStore;
  /** Aborts when the engine closes. */
  readonly closing: AbortSignal;
  logModelChoice(choice: ModelChoice): void;
  /** Takes what a reply said of a subscription's limits, if anything. */
  noteQuota(call: Call, trace: Trace, windows: readonly QuotaWindow[]): void;
  /** Keeps a client's key out of the classifier's evidence, until many other keys have been seen. */
  maskClientKey(key: string): void;
  close(): Promise<void>;
}

/** Each is searched for in every excerpt. A request's own key is always among them. */
const MAX_CLIENT_KEYS = 64;

export async function createEngine(settings: Settings, host: HostServices): Promise<Engine> {
  const notices = createNotices(host.show);
  const closing = new AbortController();
  const clientKeys = new LRUCache<string, true>({ max: MAX_CLIENT_KEYS });

  async function connect(name: ClassifierName): Promise<ClassifierClient> {
    const loaded = await loadClassifier(name, settings, host.fetch);
    const limits = {
      timeoutMs: settings.jevTimeoutMs,
      retries: settings.jevRetries,
      withoutAnswer: fallbackWords(settings),
    };
    const announce = settings.keyless && loaded.local;
    return createClassifierClient(announce ? withKeylessNotice(loaded, notices) : loaded, limits, notices);
  }
  const classifier = await connect(settings.classifier);
  const tierClassifier =
    settings.auto.classifier === settings.classifier ? classifier : await connect(settings.auto.classifier);

  const { jevApiKey, openaiApiKey, upstreamApiKey } = settings;
  const secrets = [
    jevApiKey,
    openaiApiKey,
    upstreamApiKey,
    process.env.OPENAI_API_KEY,
    ...(host.secrets ?? []),
  ];
  const redactor = createRedactor(() => [...secrets, ...clientKeys.keys()]);

  const database = join(settings.stateDir, "state.db");
  const store = withMemoryFallback(
    () => host.store?.opened ?? openSqliteStore(database),
    host.store?.where ?? database,
    notices,
    { soleWriter: host.soleWriter },
  );
  const stripChecks = createStripChecks(store);
  const predictor = settings.predict && !classifier.local ? createPredictor(store, classifier.id) : undefined;
  const gather = createGather(classifier.local ? UNMASKED : redactor, settings.sendToolOutput);

  const log = settings.decisionsLogPath ? createLogWriter(settings.decisionsLogPath, notices) : undefined;
  const tracer = createTracer({
    sending: host.sending,
    ended(record) {
      log?.append(JSON.stringify(record));
      host.ended?.(record);
    },
  });
  process.prependListener("exit", tracer.flush);

  const router = createRouter(settings, { classifier, gather, predictor, store, stripChecks, notices });

  return {
    router,
    enabled: settings.enabled,
    bounds: settings.bounds,
    promptClassifier: createPromptClassifier({
      asksAhead: !settings.shadow && !settings.compareWith,
      limits: settings.auto,
      tierClassifier,
      effortClassifier: classifier,
      redactor,
      notices,
    }),
    stripChecks,
    tracer,
    notices,
    store,
    closing: closing.signal,
    logModelChoice: (choice) => log?.append(JSON.stringify(toModelRecord(choice))),
    noteQuota(call, trace, windows) {
      if (windows.length === 0) return;
      trace.quota(windows);
      void router.noteQuota(call, windows);
    },
    maskClientKey: (key) => void clientKeys.set(key, true),
    async close() {
      process.off("exit", tracer.flush);
      closing.abort();
      classifier.close();
      tierClassifier.close();
      tracer.flush();
      await predictor?.save();
      await Promise.all([log?.close(), store.close(), host.store?.opened.close()]);
    },
  };
}

function fallbackWords({ fallback, fallbackEffort }: Settings): string {
  return {
    rules: "have their effort chosen by the built-in rules",
    fixed: `run at ${fallbackEffort}`,
    previous: `run at their conversation's last verdict, or else at ${fallbackEffort}`,
    error: "are refused",
  }[fallback];
}

/** Says so at first use, because a host shows no notice while it is still starting. */
function withKeylessNotice(classifier: Classifier, notices: Notices): Classifier {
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
