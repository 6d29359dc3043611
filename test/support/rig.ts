import { expect, vi } from "vitest";
import { createEngine } from "../../src/hosts/engine.ts";
import { createEngineFetch } from "../../src/hosts/fetch/create-engine-fetch.ts";
import { fetchTransport } from "../../src/hosts/fetch/transport.ts";
import { readSettings } from "../../src/settings/settings.ts";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { fakeJev } from "../fakes/jev.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { fakeOpenRouter } from "../fakes/openrouter.ts";
import { layout } from "./items.ts";
import { closing, scratch } from "./scratch.ts";

/** The router gets a maker's address for the fake, and so makes no check for stripped updates. */
const MAKER = "https://api.openai.com";
const OPENROUTER = "https://openrouter.ai";
const FAKES = { responses: fakeOpenAI, messages: fakeAnthropic, "chat/completions": fakeOpenRouter };

/** Most tests follow an update by its effort, and need more of them than the default ceiling leaves. */
const WHOLE_SCALE = { maxEffort: "max" };

/** The whole engine in this process, between a fake Jev and a fake upstream. */
export async function rig(options = {}, route = "responses") {
  const jev = closing(await fakeJev());
  const upstream = closing(await FAKES[route]());
  const isChat = route === "chat/completions";
  const origin = isChat ? OPENROUTER : MAKER;
  const stateDir = scratch();
  const notices = [];
  const lines = [];
  let engine;
  let routerFetch;

  async function restart(changed = {}) {
    await engine?.close();
    const settings = readSettings(
      { jevApiKey: jev.key, jevBaseUrl: jev.url, stateDir, ...WHOLE_SCALE, ...options, ...changed },
      {},
    );
    const show = ({ message }) => notices.push(message);
    engine = await createEngine(settings, { fetch, show, ended: (line) => lines.push(line) });
    routerFetch = createEngineFetch(engine);
  }
  await restart();

  /** `viaGateway` shows the router the fake's own address. Any other option is part of the host's context. */
  function open(
    body,
    { signal, key = "dummy", headers, path = route, viaGateway, pin, effort: _, ...context } = {},
  ) {
    const access = isChat
      ? { authorization: `Bearer ${key}` }
      : { "anthropic-version": "2023-06-01", "x-api-key": key };
    const init = {
      method: "POST",
      body: typeof body === "string" ? body : JSON.stringify(body),
      headers: { ...access, ...headers },
      signal,
    };
    const pinned = pin && { intent: { kind: "pin", effort: pin } };
    const url = `${viaGateway ? upstream.url : origin}/v1/${path}`;
    const transport = fetchTransport(fetch, url.replace(origin, upstream.url), init);
    return routerFetch(url, init, { ...pinned, ...context }, transport);
  }

  /** Sends a request to its end, and tells what the upstream got. */
  async function send(body, call) {
    const written = lines.length;
    const response = await open(body, call);
    const text = await response.text();
    // The line waits for the check, which OpenRouter always gets.
    if (call?.viaGateway || (isChat && !call?.intent))
      await vi.waitFor(() => expect(lines.length).toBeGreaterThan(written), { interval: 2 });
    const sent = upstream.requests.at(-1);
    return {
      status: response.status,
      text,
      sent,
      layout: sent?.items && layout(sent.items.map((item) => item.configuration_update ?? item)),
      line: lines.at(-1),
    };
  }

  return closing({
    jev,
    upstream,
    stateDir,
    notices,
    lines,
    restart,
    open,
    send,
    engine: () => engine,
    endpointAt: (path) => routerFetch.endpointAt(new URL(path, origin)),
    close: () => engine.close(),
  });
}
