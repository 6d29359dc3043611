// The two proxies that ours is measured against, both on bare node:http with kept-alive connections.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { Agent, createServer, request } from "node:http";
import { choice, TypeSafeClient } from "@typesafe-ai/sdk";
import { createParser } from "eventsource-parser";
import { effortQuestion } from "../../src/routing/classifier/effort-question.ts";

const { UPSTREAM_BASE_URL, JEV_BASE_URL } = process.env;
const agent = new Agent({ keepAlive: true });
const jev = new TypeSafeClient({ baseURL: JEV_BASE_URL, apiKey: "none", compression: false });
const { instructions, choices } = effortQuestion(undefined, ["low", "medium", "high", "xhigh", "max"]);
const questions = { effort: choice(instructions, choices) };
const whole = async (stream) => Buffer.concat(await stream.toArray()).toString();

const upstreamUrl = ({ url }) => UPSTREAM_BASE_URL + url.slice("/v1".length);

const UPDATES = {
  "/v1/responses": (effort) => ({ type: "configuration_update", reasoning: { effort } }),
  "/v1/messages": (effort) => ({ role: "system", content: [], output_config: { effort } }),
  "/v1/chat/completions": (effort) => ({
    role: "system",
    content: "",
    configuration_update: { reasoning: { effort } },
  }),
};

async function post(url, body) {
  const [reply] = await once(request(url, { method: "POST", agent }).end(body), "response");
  return reply;
}

function pipe(incoming, response) {
  const options = { method: "POST", agent, headers: incoming.headers };
  incoming.pipe(
    request(upstreamUrl(incoming), options, (reply) => reply.pipe(response.writeHead(200, reply.headers))),
  );
}

/** Parses the body, asks the classifier, hashes each item, serialises, and parses each event. */
async function baseline(incoming, response) {
  const body = JSON.parse(await whole(incoming));
  const items = body.input ?? body.messages;
  const state = items.slice(-16).map((item) => JSON.stringify(item).slice(0, 700));
  const { answers } = await jev.systemOne({ state, questions });
  for (const item of items) createHash("sha256").update(JSON.stringify(item)).digest();
  items.push(UPDATES[incoming.url](answers.effort.choice));

  const reply = await post(upstreamUrl(incoming), JSON.stringify(body));
  const parser = createParser({ onEvent: ({ data }) => data === "[DONE]" || JSON.parse(data) });
  const decoder = new TextDecoder();
  reply.on("data", (chunk) => parser.feed(decoder.decode(chunk, { stream: true })));
  reply.pipe(response.writeHead(200, reply.headers));
}

const server = createServer({ keepAliveTimeout: 120_000 }, { pipe, baseline }[process.argv[2]]);
await once(server.listen(0, "127.0.0.1"), "listening");
console.error(JSON.stringify({ url: `http://127.0.0.1:${server.address().port}` }));
process.on("SIGTERM", () => process.exit());
