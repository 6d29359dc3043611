import { UNMASKED } from "../../src/redaction/unmasked.ts";
import { createGather } from "../../src/routing/evidence/gather-evidence.ts";
import { createNotices } from "../../src/routing/notices.ts";
import { createPredictor } from "../../src/routing/prediction/predictor.ts";
import { createRouter } from "../../src/routing/router.ts";
import { createUpstreamSupport } from "../../src/routing/upstream-support.ts";
import { readSettings } from "../../src/settings/settings.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { withMemoryFallback } from "../../src/stores/with-memory-fallback.ts";

/** The router alone, with no network. `answer` plays the classifier, and `open` gives the store. */
export function bareRouter({ answer, options = {}, open = createMemoryStore, show = () => {}, soleWriter }) {
  const settings = readSettings(options, {});
  const notices = createNotices(show);
  const store = withMemoryFallback(open, "the store", notices, { soleWriter });
  const ask = async (question) => ({ by: "jev", answer: await answer(question) });
  const router = createRouter(settings, {
    classifier: { name: "jev", id: "jev", ask, askInBackground: ask, canAskInBackground: () => true },
    predictor: settings.predict ? createPredictor(store, "jev") : undefined,
    gather: createGather(UNMASKED),
    support: createUpstreamSupport(store),
    store,
    notices,
  });
  const defaults = {
    signal: new AbortController().signal,
    intent: { kind: "route" },
    bounds: settings.bounds,
    upstream: "upstream",
  };

  /** Routes a request, as if the upstream accepted it at once. */
  async function route(conversation, call) {
    const step = await router.route(conversation, { ...defaults, ...call });
    if (step) await router.accepted(step, { begun: true });
    return step;
  }
  return { route, router, defaults, store, close: store.close };
}
