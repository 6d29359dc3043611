import { once } from "node:events";
import { Agent, createServer, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { sse } from "../../test/fakes/server.ts";
import { conversation } from "./conversation.ts";
import { median, ms, peakMemory, percent, table } from "./figures.ts";
import { COMMANDS } from "./proxy.ts";

const STREAMS = 200;
const REQUEST_BYTES = 600e3;
const FIRST_BYTE_MS = 3000;
const EVENTS = 20;
const EVENT_MS = 100;
const REPLY_MS = FIRST_BYTE_MS + EVENTS * EVENT_MS;
/** The clients start over the length of one reply, and counting begins when all have had their first. */
const WARM_UP_MS = 2 * REPLY_MS;
const COUNTED_MS = 30_000;
const LEAST_SHARE = 0.9;

/** A classifier that answers at once, and an upstream that takes its time. */
async function answer(incoming, response) {
  await once(incoming.resume(), "end");
  if (incoming.url.endsWith("/systemone"))
    return response.end(JSON.stringify({ answers: { effort: { choice: "high" } } }));
  await sleep(FIRST_BYTE_MS);
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (let n = 0; n < EVENTS; n++) {
    response.write(sse({ type: "response.output_text.delta", delta: " word" }));
    await sleep(EVENT_MS);
  }
  response.end(sse({ type: "response.completed", response: {} }));
}

/** Each client sends its conversation's next step as soon as a reply ends. Gives the times of the counted steps. */
async function load(url, seed) {
  const histories = Array.from({ length: STREAMS }, (_, n) => conversation(REQUEST_BYTES, seed + n));
  const agent = new Agent({ keepAlive: true });
  const from = performance.now() + WARM_UP_MS;
  const until = from + COUNTED_MS;
  const times = [];

  async function client(history, index) {
    await sleep((index / STREAMS) * REPLY_MS);
    while (performance.now() < until) {
      history.grow();
      const sentAt = performance.now();
      const sent = request(`${url}/v1/responses`, { method: "POST", agent }).end(history.text());
      const [reply] = await once(sent, "response");
      if (reply.statusCode !== 200) throw new Error(`The proxy answered ${reply.statusCode}`);
      await once(reply.resume(), "end");
      const now = performance.now();
      if (now >= from && now < until) times.push(now - sentAt);
    }
  }

  await Promise.all(histories.map(client));
  agent.destroy();
  return times;
}

async function measure(box, name, servicesUrl, seed) {
  const env = {
    JEV_PORT: "0",
    JEV_PREDICT: "false",
    JEV_BASE_URL: servicesUrl,
    UPSTREAM_BASE_URL: `${servicesUrl}/v1`,
  };
  const proxy = box.start(process.execPath, COMMANDS[name], { env });
  const [, url] = await proxy.printed(/"url":"([^"]+)"/);
  // Or the harness's own reading of our decision lines would count against us.
  proxy.child.stdout.removeAllListeners("data").resume();
  const times = await load(url, seed);
  const peak = peakMemory(proxy.child.pid);
  await proxy.stop();
  return { rate: times.length / (COUNTED_MS / 1000), time: median(times), peak };
}

export async function streams(box) {
  const services = createServer({ keepAliveTimeout: 120_000 }, answer);
  await once(services.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${services.address().port}`;
  const seed = Date.now() % 1e6;
  const pipe = await measure(box, "pipe", url, seed);
  const ours = await measure(box, "ours", url, seed);
  services.close().closeAllConnections();

  const row = ({ rate, time, peak }) => [
    rate.toFixed(1),
    percent(rate / pipe.rate),
    ms(time - REPLY_MS),
    `${Math.round(peak)} MB`,
  ];
  table(`${STREAMS} streams of ${REQUEST_BYTES / 1e3} KB before a slow upstream`, [
    ["", "Requests a second", "Of the pipe's", "Time beyond the upstream's", "Peak memory"],
    ["Pipe", ...row(pipe)],
    ["Ours", ...row(ours)],
  ]);
  if (ours.rate < LEAST_SHARE * pipe.rate) process.exitCode = 1;
}
