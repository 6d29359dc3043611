import { Readable } from "node:stream";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { fakeJev } from "../fakes/jev.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { trap } from "../fakes/trap.ts";
import { request, user } from "../support/items.ts";
import { closing, scratch } from "../support/scratch.ts";
import { served } from "../support/serve.ts";

const hello = request([user("hello")]);
const GET = { method: "GET" };

test("the proxy refuses bad requests by name, before any other call, and serves the next", async () => {
  const { post, jev, upstream } = await served({ MAX_REQUEST_BYTES: "100000", JEV_UNROUTABLE: "reject" });
  const big = Buffer.alloc(5 << 20, " ");
  const encoded = (encoding) => ({ headers: { "content-encoding": encoding } });
  const cases = [
    ['{"model":', {}, 400, "invalid_json"],
    [{ input: [] }, {}, 400, "missing_model"],
    [request([7]), {}, 400, "invalid_item"],
    [`{"model":"m","x":${"[".repeat(50_000)}`, {}, 400, "nesting_too_deep"],
    [{ ...hello, model: "gpt-5.5" }, {}, 400, "unroutable"],
    [big, { headers: { connection: "keep-alive" } }, 413, "request_too_large"],
    [Readable.from([big]), { headers: { connection: "keep-alive" } }, 413, "request_too_large"],
    [gzipSync(big), encoded("gzip"), 413, "request_too_large"],
    [zstdCompressSync(big), encoded("zstd"), 413, "request_too_large"],
    [hello, encoded("gzip"), 400, "invalid_encoding"],
    [hello, encoded("compress"), 415, "unsupported_encoding"],
    [hello, { headers: { origin: "https://page.example" } }, 403, "forbidden_origin"],
    [hello, { headers: { origin: "null" } }, 403, "forbidden_origin"],
    [hello, { headers: { origin: "http://localhost:1" } }, 403, "forbidden_origin"],
    [
      undefined,
      { ...GET, path: "/v1/models", headers: { "sec-fetch-site": "cross-site" } },
      403,
      "forbidden_origin",
    ],
    [hello, { headers: { host: "rebound.example" } }, 403, "forbidden_host"],
    [
      undefined,
      { ...GET, headers: { connection: "upgrade", upgrade: "websocket" } },
      426,
      "upgrade_required",
    ],
    [hello, { path: "/responses" }, 404, "not_found"],
    [hello, { path: "/v1/../admin" }, 404, "not_found"],
    [hello, { path: "/v1/..%2fadmin" }, 404, "not_found"],
  ];
  for (const [body, options, status, code] of cases)
    expect(await post(body, options)).toMatchObject({ status, code });
  expect([jev.calls, upstream.requests]).toEqual([[], []]);
  expect((await post(hello)).status).toBe(200);
});

test("beyond loopback the token is required, and never forwarded", async () => {
  const { post, upstream, jev } = await served({ JEV_HOST: "0.0.0.0", JEV_PROXY_TOKEN: "proxy-token" });
  expect((await post(hello)).code).toBe("unauthorized");
  expect((await post(hello, { headers: { authorization: "Bearer proxy-toke" } })).status).toBe(401);
  expect((await post(undefined, { ...GET, path: "/health", headers: { host: "pod.example" } })).status).toBe(
    200,
  );
  expect((await post(hello, { headers: { authorization: "Bearer proxy-token" } })).status).toBe(200);
  const both = { headers: { authorization: "Bearer client-key", "x-jev-proxy-token": "proxy-token" } };
  expect((await post(request([user("proxy-token and client-key")]), both)).sent.headers.authorization).toBe(
    "Bearer client-key",
  );
  expect(JSON.stringify(upstream.requests.map((each) => each.headers))).not.toContain("proxy-token");
  expect(jev.calls.at(-1).state.user_request).toBe("[redacted] and [redacted]");
});

test("UPSTREAM_AUTH=bearer replaces the client's credential, and follows no redirect", async () => {
  const { post, upstream } = await served({ UPSTREAM_AUTH: "bearer", UPSTREAM_API_KEY: "upstream-key" });
  upstream.intercept = (_, response) => response.writeHead(307, { location: "/v1/elsewhere" }).end();
  const { status, sent } = await post(hello, {
    headers: { authorization: "Bearer mine", "x-api-key": "mine" },
  });
  expect([status, sent.headers.authorization, sent.headers["x-api-key"]]).toEqual([
    307,
    "Bearer upstream-key",
    undefined,
  ]);
  expect(upstream.requests).toHaveLength(1);
});

test("past MAX_IN_FLIGHT the proxy refuses at once, until a request ends", async () => {
  const { open, post, upstream, jev } = await served({ MAX_IN_FLIGHT: "1" });
  upstream.intercept = (_, response) => response.writeHead(200).write("data: 1\n\n") || true;
  const held = await open(hello);
  expect(await post("not even JSON")).toMatchObject({ status: 503, code: "overloaded" });
  expect([(await post(undefined, { ...GET, path: "/health" })).text, jev.calls.length]).toEqual([
    '{"status":"ok"}',
    1,
  ]);
  upstream.intercept = undefined;
  held.destroy();
  await vi.waitFor(async () => expect((await post(hello)).status).toBe(200));
});

test("HTTPS_PROXY carries the calls to the upstream and the classifier, unless NO_PROXY names them", async () => {
  const [upstream, jev] = [closing(await fakeOpenAI()), closing(await fakeJev())];
  const outside = closing(await trap(scratch(), { "api.openai.com": upstream, "api.typesafe.ai": jev }));
  const remote = {
    UPSTREAM_BASE_URL: "https://api.openai.com/v1",
    UPSTREAM_AUTH: "forward",
    JEV_BASE_URL: "",
  };
  const { post } = await served({ ...outside.env, ...remote }, upstream);
  expect((await post(hello)).layout).toBe("high user");
  expect((await post(undefined, { ...GET, path: "/ready" })).status).toBe(200);
  expect(outside.asked).toEqual(["api.typesafe.ai:443", "api.openai.com:443"]);

  // A loopback address in a form that the proxy takes for remote.
  const direct = `https://[::ffff:7f00:1]:${new URL(upstream.url).port}/v1`;
  const exempt = await served({
    ...outside.env,
    ...remote,
    UPSTREAM_BASE_URL: direct,
    NO_PROXY: "[::ffff:7f00:1]",
    JEV_CLASSIFIER: "rules",
  });
  const before = upstream.connections;
  await exempt.post(hello);
  expect([outside.asked.length, upstream.connections]).toEqual([2, before + 1]);
});

test("the proxy's token stays masked, however many client keys have passed", async () => {
  const { post, jev } = await served({ JEV_PROXY_TOKEN: "plain-word" });
  const as = (key) => ({ headers: { authorization: `Bearer ${key}`, "x-jev-proxy-token": "plain-word" } });
  await Promise.all(Array.from({ length: 70 }, (_, n) => post(hello, as(`client-${n}`))));
  await post(request([user("say plain-word")]), as("last-client"));
  expect(jev.calls.at(-1).state.user_request).toBe("say [redacted]");
});

test("Azure's api-key is a credential: masked, replaced under bearer, and a carrier of the token", async () => {
  const { post, jev, restart } = await served({
    JEV_PROXY_TOKEN: "proxy-token",
    UPSTREAM_AUTH: "bearer",
    UPSTREAM_API_KEY: "upstream-key",
  });
  const headers = { "api-key": "cloud-word", "x-jev-proxy-token": "proxy-token" };
  const { sent } = await post(request([user("say cloud-word")]), { headers });
  expect(jev.calls.at(-1).state.user_request).toBe("say [redacted]");
  expect([sent.headers.authorization, sent.headers["api-key"]]).toEqual(["Bearer upstream-key", undefined]);

  await restart({ env: { UPSTREAM_AUTH: "forward", UPSTREAM_API_KEY: "" } });
  const carried = await post(hello, { headers: { "api-key": "proxy-token" } });
  expect([carried.status, carried.sent.headers["api-key"]]).toEqual([200, undefined]);
});
