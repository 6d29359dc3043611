import { once } from "node:events";
import { Agent, createServer, request } from "node:http";
import { join } from "node:path";
import { chunk } from "../../test/fakes/openrouter.ts";
import { sse } from "../../test/fakes/server.ts";
import { ROOT } from "../../test/hosts/programs.ts";
import { median, peakMemory } from "./figures.ts";

const RIVALS = join(import.meta.dirname, "rivals.ts");
export const COMMANDS = {
  pipe: [RIVALS, "pipe"],
  baseline: [RIVALS, "baseline"],
  ours: [join(ROOT, "bin/cli.js")],
};

const choice = (delta, finish_reason) => ({
  id: "gen-1",
  object: "chat.completion.chunk",
  choices: [{ index: 0, delta, finish_reason }],
});

/** On each wire, the event that carries one word and the events that end a reply. */
const REPLIES = {
  responses: {
    delta: (n) =>
      sse({
        type: "response.output_text.delta",
        sequence_number: n,
        item_id: "msg_1",
        output_index: 1,
        content_index: 0,
        delta: " word",
      }),
    end: sse({ type: "response.completed", response: { usage: { input_tokens: 1 } } }),
  },
  messages: {
    delta: () => sse({ type: "content_block_delta", index: 1, delta: { type: "text_delta", text: " word" } }),
    end: sse({ type: "message_delta", usage: { input_tokens: 1 } }) + sse({ type: "message_stop" }),
  },
  "chat/completions": {
    delta: () => chunk(choice({ content: " word" }, null)),
    end: `${chunk({ ...choice({}, "stop"), usage: { prompt_tokens: 1 } })}data: [DONE]\n\n`,
  },
};
/** By this key our proxy takes the upstream for OpenRouter, and so routes Chat Completions. */
const headers = { authorization: "Bearer sk-or-dummy" };

/** A plain pipe, the baseline and our proxy, each a process, before services that answer at once. */
export async function proxies(box) {
  let chunks = [];
  let asked = 0;
  const services = createServer({ keepAliveTimeout: 120_000 }, async (incoming, response) => {
    await once(incoming.resume(), "end");
    if (incoming.url.endsWith("/systemone")) {
      return response.end(
        JSON.stringify({ answers: { effort: { choice: asked++ % 5 ? "high" : "low", confidence: 0.9 } } }),
      );
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const each of chunks) response.write(each);
    response.end(REPLIES[incoming.url.slice("/v1/".length)].end);
  });
  await once(services.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${services.address().port}`;
  const env = { JEV_PORT: "0", JEV_PREDICT: "false", JEV_BASE_URL: url, UPSTREAM_BASE_URL: `${url}/v1` };
  const agent = new Agent({ keepAlive: true });
  const running = {};

  async function launch(name) {
    const started = box.start(process.execPath, COMMANDS[name], { env });
    running[name] = { started, url: (await started.printed(/"url":"([^"]+)"/))[1] };
    // Or the harness's own reading of our decision lines would count against us.
    started.child.stdout.removeAllListeners("data").resume();
  }
  for (const name of Object.keys(COMMANDS)) await launch(name);

  async function time(name, wire, body) {
    const started = performance.now();
    const [reply] = await once(
      request(`${running[name].url}/v1/${wire}`, { method: "POST", agent, headers }).end(body),
      "response",
    );
    await once(reply.resume(), "end");
    if (reply.statusCode !== 200) throw new Error(`${name} answered ${reply.statusCode}`);
    return performance.now() - started;
  }

  async function stop(name) {
    const { started } = running[name];
    const peak = peakMemory(started.child.pid);
    await started.stop("SIGTERM");
    return peak;
  }

  return {
    /** Times over a growing conversation. The three take turns in a rotating order. */
    async measure(history, steps, { events = 1 } = {}) {
      const deltas = Array.from({ length: events }, (_, n) => REPLIES[history.wire].delta(n));
      chunks = Array.from({ length: Math.ceil(events / 50) }, (_, n) =>
        deltas.slice(50 * n, 50 * n + 50).join(""),
      );
      const times = { pipe: [], baseline: [], ours: [] };
      const names = Object.keys(times);
      for (let step = 0; step <= steps; step++) {
        history.grow();
        const body = Buffer.from(history.text());
        for (const [turn] of names.entries()) {
          const name = names[(step + turn) % names.length];
          const taken = await time(name, history.wire, body);
          // The first request only introduces the conversation.
          if (step > 0) times[name].push(taken);
        }
      }
      return times;
    },
    /** Stops them, and gives each one's peak resident memory in MB. */
    async close() {
      const peaks = {};
      for (const name of Object.keys(running)) peaks[name] = await stop(name);
      services.close().closeAllConnections();
      return peaks;
    },
  };
}

/** What the baseline and ours add to the pipe's time, over one or more measurements. */
export function added(...measurements) {
  const [pipe, baseline, ours] = ["pipe", "baseline", "ours"].map((name) =>
    median(measurements.flatMap((times) => times[name])),
  );
  return { pipe, baseline: baseline - pipe, ours: ours - pipe };
}
