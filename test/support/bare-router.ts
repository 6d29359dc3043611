import { UNMASKED } from "../../src/redaction/excerpt.ts";
import { createPredictor } from "../../src/routing/decide/prediction/predictor.ts";
import { createGather } from "../../src/routing/evidence/gather-evidence.ts";
import { createNotices } from "../../src/routing/notices.ts";
import { createRouter } from "../../src/routing/router.ts";
import { createStripChecks } from "../../src/routing/send/strip-checks.ts";
import { readSettings } from "../../src/settings/settings.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { withMemoryFallback } from "../../src/stores/with-memory-fallback.ts";

/** The router alone, with no network. `answer` plays the classifier, and `open` gives the store. */
export function bareRouter({ answer, options = {}, open = createMemoryStore, show = () => {}, soleWriter }) {
  const settings = readSettings({ maxEffort: "max", ...options }, {});
  const notices = createNotices(show);
  const store = withMemoryFallback(open, "the store", notices, { soleWriter });
  const ask = async (question) => ({ by: "jev", answer: await answer(question) });
  const router = createRouter(settings, {
    classifier: { name: "jev", id: "jev", ask, askInBackground: ask, canAskInBackground: () => true },
    predictor: settings.predict ? createPredictor(store, "jev") : undefined,
    gather: createGather(UNMASKED),
    stripChecks: createStripChecks(store),
    store,
    notices,
  });
  const defaults = {
    signal: new AbortController().signal,
    intent: { kind: "route" },
    bounds: settings.bounds,
    upstream: "upstream",
  };

  const route = (conversation, call, answers) =>
    routeOnce(router, conversation, { ...defaults, ...call }, answers);
  return { route, store, close: store.close };
}

/** Routes a request and gives what was sent last. The upstream gives these `answers`, and then accepts. */
export async function routeOnce(router, conversation, call, answers = []) {
  const plan = await router.plan(conversation, call);
  if (!plan) return undefined;
  const send = async (outgoing) => ({ ...answers[outgoing.facts.sends - 1], outgoing });
  const { answer, ended } = await router.send(plan, { send });
  ended?.({});
  return { ...answer.outgoing, plan };
}
