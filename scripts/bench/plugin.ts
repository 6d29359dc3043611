// Runs inside OpenCode's Bun, and prints one JSON result. The network is replaced by instant answers.
import { createHash } from "node:crypto";
import { conversation, SIZES } from "./conversation.ts";
import { median } from "./figures.ts";

const [task, stateDir] = process.argv.slice(2);
const STEPS = 21;

let asked = 0;
globalThis.fetch = async (url) =>
  url.endsWith("/systemone")
    ? Response.json({ answers: { effort: { choice: asked++ % 3 ? "high" : "low", confidence: 0.9 } } })
    : new Response('event: response.completed\ndata: {"type":"response.completed","response":{}}\n\n');

async function load() {
  const { default: plugin } = await import("../../src/opencode/plugin.ts");
  const options = { stateDir, jevBaseUrl: "http://127.0.0.1:1", upstreamBaseURL: "http://127.0.0.1:2" };
  const hooks = await plugin.server({ client: {} }, options);
  const config = {};
  await hooks.config(config);
  const { baseURL, fetch } = config.provider["jev-router"].options;
  async function send(body) {
    const response = await fetch(`${baseURL}/responses`, { method: "POST", headers: {}, body });
    if (!(await response.text()).includes("completed")) throw new Error("The request was not routed.");
  }
  return { send, close: hooks.dispose };
}

function reserialise(text) {
  const body = JSON.parse(text);
  for (const item of body.input) createHash("sha256").update(JSON.stringify(item)).digest();
  return Buffer.from(JSON.stringify(body));
}

async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

async function steps(bytes, seed) {
  const talk = conversation(bytes, seed);
  const times = { plain: [], baseline: [], ours: [], restart: [] };
  let plugin = await load();
  for (let step = 0; step < STEPS + 5; step++) {
    talk.grow();
    // A host's body is one flat string, as JSON.stringify makes it.
    const text = Buffer.from(talk.text()).toString();
    // Any request has to be encoded once, with or without a router.
    times.plain.push(await timed(() => Buffer.from(text)));
    times.baseline.push(await timed(() => reserialise(text)));
    if (step >= STEPS) {
      await plugin.close();
      plugin = await load();
    }
    times[step >= STEPS ? "restart" : "ours"].push(await timed(() => plugin.send(text)));
  }
  await plugin.close();
  const added = (name) => median(times[name]) - median(times.plain);
  return { baseline: added("baseline"), ours: added("ours"), restart: added("restart") };
}

if (task === "start") console.log(await timed(load));
else {
  const seed = Date.now() % 1e6;
  await steps(SIZES["50 KB"], seed - 1);
  const results = [];
  for (const [index, bytes] of Object.values(SIZES).entries()) results.push(await steps(bytes, seed + index));
  console.log(JSON.stringify(results));
}
