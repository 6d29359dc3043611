import { createEngine } from "../../src/engine.ts";
import { readSettings } from "../../src/settings/settings.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { fakeJev } from "../fakes/jev.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { layout } from "./items.ts";
import { closing, scratch } from "./scratch.ts";

/** The whole engine in this process, between a fake Jev and a fake OpenAI. */
export async function rig(options = {}) {
  const jev = closing(await fakeJev());
  const upstream = closing(await fakeOpenAI());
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
    wire = createResponsesWire();
  }
  await restart();

  function open(body, { signal = new AbortController().signal, ...call } = {}) {
    const bytes = Buffer.from(typeof body === "string" ? body : JSON.stringify(body));
    return engine.exchange({
      wire,
      signal,
      account: "one",
      body: bytes,
      send: (pieces = [bytes]) =>
        fetch(`${upstream.baseUrl}/responses`, { method: "POST", body: Buffer.concat(pieces), signal }),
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
