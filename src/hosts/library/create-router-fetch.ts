import { errorLabel } from "../../errors.ts";
import { createNotices, type Notice } from "../../routing/notices.ts";
import { createEndpoints } from "../../wires/registry.ts";
import { createEngine, type Engine } from "../engine.ts";
import { createEngineFetch, type EngineFetch } from "../fetch/create-engine-fetch.ts";
import { noteChatCompletions } from "../fetch/describe-request.ts";
import { type Fetch, fetchTransport } from "../fetch/transport.ts";
import { currentGlobalFetch, withWebStreams } from "./other-fetches.ts";
import { readLibrarySettings } from "./read-options.ts";
import { type FetchArguments, inFormOf, readBody, readHead, withoutRouterHeaders } from "./read-request.ts";
import type { RouterDecision, RouterFetch, RouterFetchOptions } from "./types.d.ts";

interface StartedEngine {
  readonly engine: Engine;
  readonly engineFetch: EngineFetch;
}

/** The library: options in, and a `fetch` out that starts an engine when it first needs one. */
export function createRouterFetch(options: RouterFetchOptions = {}): RouterFetch {
  const settings = readLibrarySettings(options);
  const global = currentGlobalFetch();
  const { fetch: send = global.fetch, onDecision, onNotice = printWarning } = options;
  const endpointAt = createEndpoints();
  const pending = createPendingCalls();
  const notices = createNotices(show);
  let started: Promise<StartedEngine> | undefined;
  let closed: Promise<unknown> | undefined;

  // A callback that throws or rejects must fail neither the request nor the process.
  function show(notice: Notice): void {
    new Promise((resolve) => resolve(onNotice(notice))).catch(() => printWarning(notice));
  }

  function ended(record: RouterDecision): void {
    new Promise((resolve) => resolve(onDecision?.(record))).catch((error) =>
      notices.raise("onDecision", `onDecision failed (${errorLabel(error)}). Routing goes on.`),
    );
  }

  async function start(): Promise<StartedEngine> {
    const engine = await createEngine(settings, { fetch: global.fetch, show, ended });
    return { engine, engineFetch: createEngineFetch(engine) };
  }

  async function routerFetch(...[input, init]: FetchArguments): Promise<Response> {
    if (global.isCallingBack()) return global.fetch(input, init);
    const head = readHead(input, init);
    const { url, method, headers, signal } = head;
    const passOn = (): Promise<Response> => {
      const kept = withoutRouterHeaders(headers);
      // Reading the headers has used them up if they came as an iterator.
      const isIntact = kept === headers && !(init?.headers instanceof Iterator);
      return send(input, isIntact ? init : { ...init, headers: kept });
    };
    const hints = { credential: headers.get("authorization") };
    if (method !== "POST" || !url) return passOn();
    if (!endpointAt(url, hints)) {
      if (settings.enabled) noteChatCompletions(url, init?.body, notices);
      return passOn();
    }

    signal?.throwIfAborted();
    return pending.run(async () => {
      const body = await readBody(head, input, init);
      if (body === undefined) return passOn();
      const web = withWebStreams(send);
      const sendAsGiven: Fetch = (to, sent) =>
        web.fetch(to, { ...sent, body: inFormOf(init?.body, sent?.body) });
      const transport = fetchTransport(sendAsGiven, input, {
        ...init,
        headers: withoutRouterHeaders(headers),
        body,
      });
      started ??= start();
      const { engineFetch } = await started;
      return web.asGiven(
        await engineFetch(url, { method, headers, body, signal }, { mixedTraffic: true }, transport),
      );
    });
  }

  async function close(): Promise<void> {
    // A call's updates are stored when its reply begins, and without them the next call would miss the cache.
    await pending.settled();
    closed = Promise.all([closed, started?.then(({ engine }) => closeWhenIdle(engine))]);
    started = undefined;
    await closed;
  }

  return Object.assign(routerFetch, { close });
}

/** Does not wait for an open reply, which the program may read only after this, or never. */
async function closeWhenIdle(engine: Engine): Promise<void> {
  const replies = engine.tracer.whenEnded();
  if (replies) void replies.then(engine.close);
  else await engine.close();
}

function printWarning({ level, message }: Notice): void {
  if (level === "warning") console.warn(`opencode-jev-router: ${message}`);
}

/** The model calls whose replies have not begun. */
export interface PendingCalls {
  run(call: () => Promise<Response>): Promise<Response>;
  /** Resolves when there are none. */
  settled(): Promise<void>;
}

const HOUR_MS = 3_600_000;

function createPendingCalls(): PendingCalls {
  const calls = new Set<Promise<Response>>();
  return {
    run(call) {
      // The engine's timers keep no process alive, so a script would end during the wait for a classifier's retry.
      const keepAlive = setInterval(() => {}, HOUR_MS);
      const running = call().finally(() => {
        clearInterval(keepAlive);
        calls.delete(running);
      });
      calls.add(running);
      return running;
    },
    async settled() {
      while (calls.size > 0) await Promise.allSettled(calls);
    },
  };
}
