import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { ClassifierName } from "../../classifiers/registry.ts";
import { readProxySettings } from "../../settings/proxy.ts";
import { createMemoryStore } from "../../stores/memory.ts";
import { startProxy } from "./server.ts";

const TIMEOUT_MS = 2000;
const PROMPT = { role: "user", content: "Fix the test. The token is in `.env`." };
const COMMAND = { command: "cd app && npm test | tail" };
const OUTPUT = 'Error: 1 failed\nAPI_KEY="example" https://user:example@localhost {"password": "example"}\n';

const REQUESTS = {
  responses: {
    model: "gpt-6-astra",
    input: [
      PROMPT,
      { type: "function_call", call_id: "1", name: "bash", arguments: JSON.stringify(COMMAND) },
      { type: "function_call_output", call_id: "1", output: OUTPUT },
    ],
  },
  messages: { model: "claude-opus-5-5", messages: [PROMPT] },
};

/**
 * Sends made-up requests through a second, throwaway proxy, so that a user's first request does not wait for
 * code to be compiled. That proxy has none of the user's keys, addresses or files, and talks only to this process.
 */
export async function warmUp(classifier: ClassifierName): Promise<void> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const service = createServer(answer);
  await once(service.listen(0, "127.0.0.1"), "listening");
  try {
    const url = `http://127.0.0.1:${(service.address() as AddressInfo).port}`;
    const settings = readProxySettings({
      JEV_PORT: "0",
      JEV_CLASSIFIER: classifier,
      JEV_BASE_URL: url,
      JEV_OPENAI_BASE_URL: url,
      UPSTREAM_BASE_URL: url,
      JEV_DECISIONS_LOG_PATH: "false",
    });
    const proxy = await startProxy(settings, {
      show() {},
      store: { opened: createMemoryStore(), where: "" },
    });
    try {
      for (const [path, body] of Object.entries(REQUESTS))
        await post(`${proxy.url}/v1/${path}`, body, signal);
    } finally {
      proxy.cut();
      await proxy.close();
    }
  } finally {
    service.close().closeAllConnections();
  }
}

/** Plays both the classifier and the upstream. */
function answer(incoming: IncomingMessage, response: ServerResponse): void {
  const isUpstream = String(incoming.url).slice(1) in REQUESTS;
  const ending = { type: "response.completed", response: { usage: {} } };
  incoming.resume().on("end", () => {
    if (isUpstream) response.end(`event: ${ending.type}\ndata: ${JSON.stringify(ending)}\n\n`);
    else response.end(JSON.stringify({ answers: { effort: { choice: "high" } } }));
  });
}

async function post(url: string, body: object, signal: AbortSignal): Promise<void> {
  const sent = request(url, { method: "POST", agent: false, signal }).end(JSON.stringify(body));
  const [reply] = (await once(sent, "response")) as [IncomingMessage];
  await reply.toArray();
  if (reply.statusCode !== 200) throw new Error(`The warm-up was answered with ${reply.statusCode}.`);
}
