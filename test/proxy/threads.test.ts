import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";
import { expect, test, vi } from "vitest";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { updatesIn } from "../fakes/gateway.ts";
import { BASE } from "../support/claude.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { served } from "../support/serve.ts";
import { byName, lookOnce } from "../support/users.ts";

const read = betaTool({
  name: "read",
  description: "Reads.",
  inputSchema: { type: "object" },
  run: () => "ok",
});
const PARAMS = { ...BASE, max_tokens: 1000, tools: [read] };

async function sdk() {
  const claude = closing(await fakeAnthropic({ model: lookOnce() }));
  const proxy = await served({}, claude);
  proxy.jev.choose = byName;
  // The proxy's port changes when it restarts.
  const throughProxy = (url, init) => fetch(String(url).replace("http://127.0.0.1:9", proxy.url), init);
  const { messages } = new Anthropic({
    apiKey: "dummy",
    baseURL: "http://127.0.0.1:9",
    fetch: throughProxy,
    maxRetries: 0,
  }).beta;
  return {
    claude,
    proxy,
    messages,
    efforts: () => claude.requests.flatMap(({ usage, effort }) => (usage ? [effort] : [])),
  };
}

async function turn(thread, text, options) {
  thread.append({ role: "user", content: text });
  await thread.toolRunner(options).runUntilDone();
}

test("the thread of the Anthropic SDK's toolRunner is decided once a turn", async () => {
  const { claude, proxy, messages, efforts } = await sdk();
  await messages.toolRunner({ ...PARAMS, messages: [{ role: "user", content: "max look" }] }).runUntilDone();
  expect(claude.requests.map(({ body }) => body.thread.type)).toEqual(["create", "continue"]);
  expect([efforts(), proxy.jev.calls.length]).toEqual([["max", "max"], 1]);
  await vi.waitFor(() =>
    expect(proxy.decisions()[1]).toMatchObject({
      effort: "max",
      reason: "tool_loop",
      lineage_status: "preserved",
    }),
  );
});

test.each([
  ["tool calls, streamed", "look", { stream: true }],
  ["talk alone", "", {}],
])("a thread of %s keeps its efforts through a restart and a fork", async (_, cue, options) => {
  const { claude, proxy, messages, efforts } = await sdk();
  const thread = messages.thread(PARAMS);
  await turn(thread, `max ${cue}`, options);
  await vi.waitFor(() => expect(proxy.decisions()).not.toEqual([]));
  await proxy.restart();
  await turn(thread, `low ${cue}`, options);
  await turn(thread, `low again ${cue}`, options);
  await turn(thread, `xhigh ${cue}`, options);
  const fork = thread.fork();
  await turn(fork, `medium ${cue}`, options);
  await turn(fork, `max ${cue}`, options);

  const turns = ["max", "low", "low", "xhigh", "medium", "max"];
  expect(efforts()).toEqual(turns.flatMap((effort) => (cue ? [effort, effort] : effort)));
  const forked = claude.requests.findLast(({ body }) => body.thread.type === "create");
  expect(updatesIn(forked.body)).toEqual(["max", "low", "xhigh", "medium"]);
  expect(claude.requests.flatMap(({ error, dropped }) => error ?? dropped)).toEqual([]);
  expectCacheHits(claude.requests);
  await vi.waitFor(() =>
    expect(proxy.decisions().map(({ effort }) => effort)).toEqual(efforts().slice(cue ? 2 : 1)),
  );
});

test("an update that is refused in a thread is not replayed in its fork", async () => {
  const { claude, messages, efforts } = await sdk();
  const thread = messages.thread(PARAMS);
  await turn(thread, "low");
  claude.cap = ["low", "medium", "high"];
  await turn(thread, "max");
  await turn(thread.fork(), "high");
  expect(efforts()).toEqual(["low", "low", "high"]);
  expect([updatesIn(claude.requests.at(-1).body), claude.requests.at(-1).dropped]).toEqual([
    ["low", "high"],
    [],
  ]);
});
