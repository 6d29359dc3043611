// Runs inside OpenCode's Bun, or for the library on Node, and prints one JSON result. The network is replaced by instant answers.
import { createHash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { conversation, SIZES } from "./conversation.ts";
import { median } from "./figures.ts";

const [task, stateDir] = process.argv.slice(2);
const STEPS = 21;

let asked = 0;
globalThis.fetch = async (url, { body }) => {
  if (url.endsWith("/systemone"))
    return Response.json({ answers: { effort: { choice: asked++ % 3 ? "high" : "low", confidence: 0.9 } } });
  // Only the weekly check for stripped updates is this small, and a working upstream refuses it.
  if (body.length < 1000) return Response.json({ error: { message: "Invalid value." } }, { status: 400 });
  return new Response('event: response.completed\ndata: {"type":"response.completed","response":{}}\n\n');
};

const options = {
  stateDir,
  predict: false,
  jevBaseUrl: "http://127.0.0.1:1",
  upstreamBaseURL: "http://127.0.0.1:2",
};
const reply = async () => ({ data: {} });
const client = { tui: { showToast: reply }, session: { get: reply, update: reply } };
const loadPlugin = async () => (await import("../../src/hosts/opencode/plugin.ts")).default;

/** OpenCode 1's fetch adapter. Its input is one flat string, as JSON.stringify makes it. */
async function adapter() {
  const hooks = await (await loadPlugin()).server({ client }, options);
  const config = {};
  await hooks.config(config);
  const { baseURL, fetch } = config.provider["jev-router"].options;
  async function send(body) {
    const response = await fetch(`${baseURL}/responses`, { method: "POST", headers: {}, body });
    if (!(await response.text()).includes("completed")) throw new Error("The request was not routed.");
  }
  return { send, close: hooks.dispose, input: (_, text) => text };
}

/** The library, called with a string as SDKs do. It hands a string on, which is encoded as `fetch` would. */
async function library() {
  const { createRouterFetch } = await import("../../src/hosts/library/index.ts");
  const { upstreamBaseURL, ...routing } = options;
  const encoding = (url, init) => fetch(String(url), { body: Buffer.from(init.body) });
  const routerFetch = createRouterFetch({ ...routing, fetch: encoding });
  async function send(body) {
    const response = await routerFetch(`${upstreamBaseURL}/responses`, { method: "POST", body });
    if (!(await response.text()).includes("completed")) throw new Error("The request failed.");
  }
  return { send, close: routerFetch.close, input: (_, text) => text };
}

/** OpenCode 2's `context` hook. The host builds its messages anew for every step. */
async function hook() {
  const { startRuntime } = await import("../../src/hosts/opencode/runtime.ts");
  const { describeRequest } = await import("../../src/hosts/opencode/v2/describe-request.ts");
  const { createMarkerRequests } = await import("../../src/hosts/opencode/v2/marker-requests.ts");
  const runtime = await startRuntime(options, {
    show() {},
    getSession: async () => ({}),
    setMetadata() {},
  });
  const requests = createMarkerRequests(runtime);
  const catalogue = {
    model: (providerID, id) => ({ id, providerID, package: "@opencode/ai/providers/openai", variants: [] }),
    provider() {},
  };
  async function send(event) {
    await requests.revise(event, "primary", await describeRequest({}, runtime, catalogue, event, "primary"));
    requests.open.end("ses_1", "primary", { outcome: "completed" });
    if (!event.options.reasoningEffort) throw new Error("The request was not routed.");
  }
  const model = { providerID: "jev-router", id: "gpt-6-astra" };
  const input = (history) => ({
    sessionID: "ses_1",
    model,
    options: {},
    messages: JSON.parse(JSON.stringify(history.input.map(message))),
  });
  return { send, close: runtime.close, input };
}

function message({ type, role, content, call_id: id, name, ...item }) {
  if (type === "function_call_output") {
    return {
      role: "tool",
      content: [{ type: "tool-result", id, result: { type: "text", value: item.output } }],
    };
  }
  if (type) return { role: "assistant", content: [{ type: id ? "tool-call" : type, id, name, input: item }] };
  return {
    role: role === "user" ? role : "system",
    content: [{ type: "text", text: content[0].text ?? content }],
  };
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

async function steps(load, bytes, seed) {
  const history = conversation(bytes, seed);
  const times = { plain: [], baseline: [], ours: [], restart: [] };
  let plugin = await load();
  for (let step = 0; step < STEPS + 5; step++) {
    // What a step leaves until its request is on the way runs here, as it would while the model answers.
    await setImmediate();
    history.grow();
    const text = Buffer.from(history.text()).toString();
    const input = plugin.input(history, text);
    // Any request has to be encoded once, with or without a router.
    times.plain.push(await timed(() => Buffer.from(text)));
    times.baseline.push(await timed(() => reserialise(text)));
    if (step >= STEPS) {
      await plugin.close();
      plugin = await load();
    }
    times[step >= STEPS ? "restart" : "ours"].push(await timed(() => plugin.send(input)));
  }
  await plugin.close();
  const [plain, baseline, ours, restart] = Object.values(times).map(median);
  // Only the hook leaves that encoding to the host.
  const saved = load === hook ? 0 : plain;
  return { baseline: baseline - plain, ours: ours - saved, restart: restart - saved };
}

if (task === "start") console.log(await timed(adapter));
else {
  const load = { adapter, hook, library }[task];
  let seed = Date.now() % 1e6;
  for (let round = 0; round < 5; round++) await steps(load, SIZES["50 KB"], seed++);
  const results = [];
  for (const bytes of Object.values(SIZES)) results.push(await steps(load, bytes, seed++));
  console.log(JSON.stringify(results));
}
