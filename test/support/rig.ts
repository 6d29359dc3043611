import { createEngine } from "../../src/hosts/engine.ts";
import { readSettings } from "../../src/settings/settings.ts";
import { addedHeaders } from "../../src/wires/http-wire.ts";
import { createMessagesWire } from "../../src/wires/messages/index.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { fakeJev } from "../fakes/jev.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { layout } from "./items.ts";
import { closing, scratch } from "./scratch.ts";

/** The whole engine in this process, between a fake Jev and a fake upstream. */
export async function rig(options = {}, route = "responses") {
  const jev = closing(await fakeJev());
  const upstream = closing(await (route === "messages" ? fakeAnthropic() : fakeOpenAI()));
  const stateDir = scratch();
  const notices = [];
  const lines = [];
  let engine;
  let wire;

  async function restart(changed = {}) {
    await engine?.close();
    const settings = readSettings(
      { jevApiKey: jev.key, jevBaseUrl: jev.url, stateDir, ...options, ...changed },
      {},
    );
    const show = ({ message }) => notices.push(message);
    engine = await createEngine(settings, { fetch, show, ended: (line) => lines.push(line) });
    wire = route === "messages" ? createMessagesWire() : createResponsesWire();
  }
  await restart();

  function open(body, { signal = new AbortController().signal, ...call } = {}) {
    const bytes = Buffer.from(typeof body === "string" ? body : JSON.stringify(body));
    return engine.exchange({
      wire,
      signal,
      account: "one",
      body: bytes,
      send: (edited) =>
        fetch(`${upstream.baseUrl}/${route}`, {
          method: "POST",
          body: Buffer.concat(edited?.pieces ?? [bytes]),
          headers: {
            "anthropic-version": "2023-06-01",
            "x-api-key": "dummy",
            ...(edited && addedHeaders(edited, () => undefined)),
          },
          signal,
        }),
      ...call,
    });
  }

  /** Sends a request to its end, and tells what the upstream got. */
  async function send(body, call) {
    const response = await open(body, call);
    const text = await response.text();
    const sent = upstream.requests.at(-1);
    return {
      status: response.status,
      text,
      sent,
      layout: sent?.items && layout(sent.items),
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
    close: () => engine.close(),
  });
}
