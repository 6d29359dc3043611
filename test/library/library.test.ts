import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, posix } from "node:path";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import nodeFetch, { Response as NodeFetchResponse } from "node-fetch";
import { Request as UndiciRequest, fetch as undiciFetch } from "undici";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createRouterFetch } from "../../src/hosts/library/index.ts";
import { fakeJev } from "../fakes/jev.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { ROOT } from "../hosts/programs.ts";
import { assistant, request, user } from "../support/items.ts";
import { readLog } from "../support/log.ts";
import { expectPrefixIntact } from "../support/prefix.ts";
import { start } from "../support/process.ts";
import { closing, scratch } from "../support/scratch.ts";

const BODY = JSON.stringify(request([user("héllo")]));
const never = () => new Promise(() => {});

async function library(more = {}) {
  const jev = closing(await fakeJev());
  const upstream = closing(await fakeOpenAI());
  const stateDir = join(scratch(), "state");
  const options = { jevApiKey: jev.key, jevBaseUrl: jev.url, stateDir };
  const decisions = [];
  const notices = [];
  const routerFetch = closing(
    createRouterFetch({
      ...options,
      onDecision: (decision) => decisions.push(decision),
      onNotice: ({ message }) => notices.push(message),
      ...more,
    }),
  );
  const url = `${upstream.baseUrl}/responses`;
  const post = (init) => routerFetch(url, { method: "POST", body: BODY, ...init });
  const log = () => readLog(join(stateDir, "decisions.jsonl"));
  return { jev, upstream, options, decisions, notices, routerFetch, url, post, log };
}

describe("a model call", () => {
  const bytes = () => new TextEncoder().encode(BODY);
  const init = (body) => ({ method: "POST", headers: { "x-mine": "1" }, body, duplex: "half" });

  test.each(
    Object.entries({
      string: (url) => [url, init(BODY)],
      "URL and lower-case method": (url) => [new URL(url), { ...init(BODY), method: "post" }],
      "part of a buffer": (url) => [url, init(Buffer.from(`xx${BODY}x`).subarray(2, -1))],
      ArrayBuffer: (url) => [url, init(bytes().buffer)],
      DataView: (url) => [url, init(new DataView(bytes().buffer))],
      Blob: (url) => [url, init(new Blob([BODY]))],
      ReadableStream: (url) => [url, init(new Blob([BODY]).stream())],
      "Node stream": (url) => [url, init(Readable.from([bytes()]))],
      Request: (url) => [new Request(url, init(BODY))],
      "Request with another body": (url) => [new Request(url, init("{")), { body: BODY }],
      "Request made a POST": (url) => [new Request(url), init(BODY)],
    }),
  )("is routed: %s", async (_, argumentsFor) => {
    const { routerFetch, url, upstream, decisions } = await library();
    await (await routerFetch(...argumentsFor(url))).text();
    expect(upstream.requests).toMatchObject([{ effort: "high", headers: { "x-mine": "1" } }]);
    expect(upstream.requests[0].items.at(-1)).toEqual(user("héllo"));
    await vi.waitFor(() => expect(decisions).toMatchObject([{ effort: "high", outcome: "completed" }]));
  });

  test("keeps the type of a Blob", async () => {
    const { post, upstream } = await library();
    await post({ body: new Blob([BODY], { type: "application/json" }) });
    expect(upstream.requests[0].headers["content-type"]).toBe("application/json");
  });

  test("goes through the given fetch, and the classifier's call does not", async () => {
    const send = vi.fn(undiciFetch);
    const { routerFetch, url, upstream, jev } = await library({ fetch: send });
    await (await routerFetch(new UndiciRequest(url, init(BODY)))).text();
    expect(upstream.requests).toMatchObject([{ effort: "high" }]);
    expect(jev.calls).toHaveLength(1);
    expect(new Set(send.mock.calls.map(([input]) => input.url))).toEqual(new Set([url]));
  });

  test("is routed once if the router is the global fetch", async () => {
    const { routerFetch, url, upstream, jev } = await library();
    vi.stubGlobal("fetch", routerFetch);
    onTestFinished(vi.unstubAllGlobals);
    await fetch(url, init(BODY));
    expect(upstream.requests).toMatchObject([{ effort: "high" }]);
    expect(jev.calls).toHaveLength(1);
  });

  test.each([
    [{ "x-jev-effort": "xhigh" }, "xhigh"],
    [{ "X-Jev-Max-Effort": "low" }, "low"],
    [{ "x-jev-min-effort": "max" }, "max"],
  ])("obeys %o, and the upstream sees no header of ours", async (steering, effort) => {
    const { post, upstream, routerFetch, decisions } = await library();
    await (await post({ headers: { ...steering, "x-jev-session-id": "mine" } })).text();
    await routerFetch.close();
    expect(upstream.requests).toMatchObject([{ effort }]);
    expect(decisions).toMatchObject([{ effort, session: "mine" }]);
    const names = [...upstream.requests, ...upstream.checks].flatMap(({ headers }) => Object.keys(headers));
    expect(names.filter((name) => name.startsWith("x-jev-"))).toEqual([]);
  });

  test("gets the error for a steering header that names no effort", async () => {
    const { post, upstream } = await library();
    const response = await post({ headers: { "x-jev-effort": "huge" } });
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining("x-jev-effort")]);
    expect(upstream.requests).toEqual([]);
  });
});

describe("any other request", () => {
  test("reaches the given fetch with the very same arguments, and opens nothing", async () => {
    const reply = new Response("ok");
    const send = vi.fn(async () => reply);
    const { routerFetch, url, options } = await library({ fetch: send });
    for (const [input, init] of [
      [url],
      ["/relative", { method: "POST", body: BODY }],
      [new Request(`${url}/files`, { method: "POST", body: new ReadableStream(), duplex: "half" })],
      [url, { method: "POST" }],
      [url, { method: "POST", body: new FormData() }],
      [url, { method: "POST", body: new URLSearchParams("a=b") }],
    ]) {
      expect(await routerFetch(input, init)).toBe(reply);
      expect(send.mock.lastCall[0]).toBe(input);
      expect(send.mock.lastCall[1]).toBe(init);
    }
    await routerFetch.close();
    expect(existsSync(options.stateDir)).toBe(false);
  });

  test.each([
    ["files", Buffer.from("anything")],
    ["threads/1/messages", Buffer.from('{"role":"user","content":"no model"}')],
    ["messages", Buffer.from("to=someone")],
    ["responses", gzipSync(BODY)],
  ])("to %s keeps its bytes, and loses only our headers", async (path, body) => {
    const { routerFetch, upstream, decisions } = await library();
    upstream.intercept = (_, response) => response.end("theirs");
    const headers = { "x-jev-session-id": "mine", "x-mine": "1" };
    const response = await routerFetch(
      new Request(`${upstream.baseUrl}/${path}`, { method: "POST", headers, body }),
    );
    expect(await response.text()).toBe("theirs");
    await routerFetch.close();
    expect(upstream.requests).toMatchObject([{ raw: body, headers: { "x-mine": "1" } }]);
    expect(upstream.requests[0].headers).not.toHaveProperty("x-jev-session-id");
    expect(decisions).toEqual([]);
  });
});

test("a request that is passed on keeps headers that came as an iterator", async () => {
  const { routerFetch, upstream } = await library();
  await routerFetch(`${upstream.baseUrl}/models`, { headers: new Map([["x-mine", "1"]]).entries() });
  expect(upstream.requests).toMatchObject([{ headers: { "x-mine": "1" } }]);
});

describe("an abort", () => {
  const reason = new Error("left");

  test("before the call, or while its body stalls, sends nothing", async () => {
    const { post, upstream, jev } = await library();
    await expect(post({ signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
    const stalled = { body: new ReadableStream(), duplex: "half", signal: AbortSignal.timeout(5) };
    await expect(post(stalled)).rejects.toMatchObject({ name: "TimeoutError" });
    expect([...upstream.requests, ...jev.calls]).toEqual([]);
  });

  test("of a Request, while the classifier runs, starts no generation", async () => {
    const { routerFetch, url, upstream, jev, decisions } = await library();
    const client = new AbortController();
    jev.choose = () => never(client.abort(reason));
    const sent = routerFetch(new Request(url, { method: "POST", body: BODY, signal: client.signal }));
    await expect(sent).rejects.toBe(reason);
    expect(upstream.requests).toEqual([]);
    expect(decisions).toMatchObject([{ outcome: "cancelled" }]);
  });

  test("while the first event is awaited rejects the call", async () => {
    const { post, upstream, decisions } = await library();
    const client = new AbortController();
    upstream.intercept = (_, response) =>
      response.writeHead(200).write(": wait\n\n", () => setTimeout(() => client.abort(reason), 50)) || true;
    await expect(post({ signal: client.signal })).rejects.toBe(reason);
    expect(decisions).toMatchObject([{ outcome: "cancelled" }]);
  });

  test("during the reply ends it", async () => {
    const { post, upstream, decisions } = await library();
    upstream.intercept = (_, response) =>
      response.writeHead(200, { "content-type": "text/event-stream" }).write('data: {"type":"x"}\n\n');
    const client = new AbortController();
    const text = (await post({ signal: client.signal })).text();
    client.abort(reason);
    await expect(text).rejects.toBe(reason);
    await vi.waitFor(() => expect(decisions).toMatchObject([{ outcome: "cancelled" }]));
  });
});

describe("options", () => {
  test.each([
    [{ maxEffort: "huge" }, "maxEffort must be one of"],
    [{ minEffort: "max", maxEffort: "low" }, "must not be above"],
    [{ ondecision() {} }, 'Did you mean "onDecision"?'],
    [{ fetch: "yes" }, "fetch must be a function"],
    [{ upstreamBaseURL: "https://example.com" }, 'Unknown option "upstreamBaseURL"'],
    [{ classifier: "jev" }, "JEV_API_KEY"],
    [null, "must be an object"],
  ])("%o is refused at once", (options, message) => {
    expect(() => createRouterFetch(options)).toThrow(message);
  });

  test.each([
    ["throws", () => JSON.parse("{")],
    ["rejects", async () => JSON.parse("{")],
  ])("an onDecision that %s costs neither the reply nor the log line", async (_, onDecision) => {
    const { post, routerFetch, notices, log } = await library({ onDecision });
    expect(await (await post()).json()).toMatchObject({ status: "completed" });
    await routerFetch.close();
    expect(log()).toHaveLength(1);
    expect(notices).toEqual(["onDecision failed (SyntaxError). Routing goes on."]);
  });
});

test("close waits for a call under way, logs its reply once that is read, and a later call finds its updates", async () => {
  const { post, routerFetch, upstream, log } = await library();
  const [reply] = await Promise.all([post(), routerFetch.close(), routerFetch.close()]);
  await reply.text();
  await vi.waitFor(() => expect(log()).toMatchObject([{ effort: "high", outcome: "completed" }]));
  await (
    await post({ body: JSON.stringify(request([user("héllo"), assistant("Done."), user("again")])) })
  ).text();
  await routerFetch.close();
  expect(log()[1]).toMatchObject({ history_updates_replayed: 1 });
  expectPrefixIntact(upstream.requests);
});

test.each([
  ["just ends", ""],
  ["calls process.exit", "process.exit(0);"],
])("a script that %s outlasts a classifier's retry, and its line is logged", async (_, ending) => {
  const { options, url, jev, log } = await library();
  jev.intercept = (_call, response) => jev.calls.length === 1 && response.writeHead(503).end();
  const script = `
    import { createRouterFetch } from "opencode-jev-router/fetch";
    const routerFetch = createRouterFetch(${JSON.stringify(options)});
    await (await routerFetch("${url}", { method: "POST", body: ${JSON.stringify(BODY)} })).text();
    ${ending}`;
  const program = start(process.execPath, ["--input-type=module", "-e", script], { cwd: ROOT, env: {} });
  onTestFinished(() => program.stop());
  expect(await program.exited()).toMatchObject({ code: 0, output: "" });
  expect(log()).toMatchObject([{ source: "jev", outcome: "completed" }]);
});

describe("Node's entry loads at once", () => {
  /** The library's files and packages, found by following the imports that `pattern` matches. */
  function reachable(pattern) {
    const found = new Set(["src/hosts/library/index.ts"]);
    for (const file of found) {
      if (!file.startsWith("src/")) continue;
      const code = readFileSync(join(ROOT, file), "utf8").replace(/^import type [^;]*;/gm, "");
      for (const [, name] of code.matchAll(pattern))
        found.add(name.startsWith(".") ? posix.join(posix.dirname(file), name) : name);
    }
    return [...found].toSorted();
  }
  const loaded = reachable(/(?:from|import) "([^"]+)";/g);
  const isOurs = (name) => name.startsWith("src/");

  test("every file that the engine imports on demand", () =>
    expect(loaded.filter(isOurs)).toEqual(reachable(/(?:from |import[ (])"([^"]+)"[;)]/g).filter(isOurs)));

  test("every package that they use", () => {
    const imports = readFileSync(join(ROOT, "bin/fetch.js"), "utf8").matchAll(/^import "(.+)"/gm);
    const packages = loaded.filter((name) => !/^(?:src\/|node:|#)/.test(name));
    expect([...imports].map(([, name]) => name)).toEqual(packages);
  });
});

test.each([
  ["a string", (url, init) => [url, init]],
  ["a Blob", (url, init) => [url, { ...init, body: new Blob([init.body]) }]],
  ["a Request", (url, init) => [new Request(url, init)]],
])("a call made with %s follows a redirect, and its reply says so", async (_, argumentsFor) => {
  const { routerFetch, url, upstream } = await library();
  const moved = createServer((incoming, response) => {
    incoming.resume().on("end", () => response.writeHead(307, { location: url }).end());
  });
  await once(moved.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => moved.close().closeAllConnections());
  const init = { method: "POST", headers: { "x-jev-effort": "max" }, body: BODY };
  const response = await routerFetch(
    ...argumentsFor(`http://127.0.0.1:${moved.address().port}/v1/responses`, init),
  );
  expect([response.status, response.url, response.redirected]).toEqual([200, url, true]);
  expect(upstream.requests[0].effort).toBe("max");
});

test("the caller's own fetch gets a string where the caller gave one", async () => {
  const send = vi.fn(fetch);
  const { post } = await library({ fetch: send });
  await post({ headers: { "x-jev-effort": "max" } });
  expect(send.mock.calls[0][1].body).toMatch(/"effort":"max".*héllo/);
});

test("with node-fetch, a call is sent once, and its reply is node-fetch's own", async () => {
  const { post, upstream, url, decisions } = await library({ fetch: nodeFetch });
  const reply = await post();
  expect([reply instanceof NodeFetchResponse, reply.url, reply.body instanceof Readable]).toEqual([
    true,
    url,
    true,
  ]);
  expect([(await reply.json()).status, upstream.requests.length]).toEqual(["completed", 1]);
  await vi.waitFor(() => expect(decisions).toMatchObject([{ effort: "high", outcome: "completed" }]));
});

test("a global fetch that is replaced later gets the call, even if it leads back to the router", async () => {
  const { post, routerFetch, upstream, url } = await library({ classifier: "rules", minEffort: "high" });
  onTestFinished(() => vi.unstubAllGlobals());
  vi.stubGlobal("fetch", async () => Response.json({ mocked: true }));
  expect(await (await post()).json()).toEqual({ mocked: true });

  vi.stubGlobal("fetch", async (to, init) => Promise.resolve().then(() => routerFetch(to, { ...init })));
  await (await fetch(url, { method: "POST", body: BODY })).text();
  expect(upstream.requests.map(({ effort }) => effort)).toEqual(["high"]);
});

test("a reply's clone has its address", async () => {
  const { post, url } = await library();
  const clone = (await post()).clone().clone();
  expect([clone.url, (await clone.json()).status]).toEqual([url, "completed"]);
});

test("a model that could be routed, but is called through Chat Completions, is named once", async () => {
  const { routerFetch, upstream, notices } = await library();
  for (const model of ["gpt-4o", "gpt-6-astra", "gpt-6-astra"])
    await routerFetch(`${upstream.baseUrl}/chat/completions`, {
      method: "POST",
      body: JSON.stringify({ messages: [], model }),
    });
  expect(notices).toEqual([expect.stringMatching(/^gpt-6-astra is not routed.*Responses API/)]);
});

test.each(["fetch.js", "fetch.cjs", "cli.js"])(
  "on an older Node, %s names the version that it needs",
  async (file) => {
    const older = 'data:text/javascript,Object.defineProperty(process.versions,"node",{value:"20.20.2"})';
    const { code, stderr } = await start(process.execPath, [
      "--import",
      older,
      join(ROOT, "bin", file),
    ]).exited();
    expect([code, stderr]).toEqual([1, expect.stringContaining("needs Node 22.19 or later")]);
  },
);
