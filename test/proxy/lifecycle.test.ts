import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { listen, sse } from "../fakes/server.ts";
import { ROOT } from "../hosts/programs.ts";
import { request, user } from "../support/items.ts";
import { readLog } from "../support/log.ts";
import { closing, scratch } from "../support/scratch.ts";
import { cli, served } from "../support/serve.ts";

const hello = request([user("hello")]);
const ready = async ({ post }) => JSON.parse((await post(undefined, { method: "GET", path: "/ready" })).text);

test.each([
  [{ JEV_PORT: "http" }, "JEV_PORT must be a whole number"],
  [{ UPSTREAM_AUTH: "bearer" }, "needs UPSTREAM_API_KEY"],
  [{ UPSTREAM_API_KEY: "s3cret" }, "only UPSTREAM_AUTH=bearer sends it"],
  [{ UPSTREAM_BASE_URL: "https://api.example/v1" }, "is remote"],
  [{ UPSTREAM_BASE_URL: "http://api.example/v1", UPSTREAM_AUTH: "forward" }, "must be an https:// URL"],
  [{ JEV_HOST: "0.0.0.0" }, "JEV_PROXY_TOKEN is required"],
])("%j stops the start with one line", async (env, message) => {
  const { code, output } = await cli(["serve"], { env }).exited();
  expect(JSON.parse(output)).toMatchObject({
    event: "startup_failed",
    message: expect.stringContaining(message),
  });
  expect([code, output.includes("s3cret")]).toEqual([1, false]);
});

test("so does a port that is taken", async () => {
  const { port } = new URL(closing(await listen(() => {})).url);
  const { code, output } = await cli([], { env: { JEV_PORT: port } }).exited();
  expect([code, JSON.parse(output).message]).toEqual([1, expect.stringContaining(`Port ${port} is in use`)]);
});

test(".env is read as people save it, under the environment", async () => {
  const cwd = scratch();
  writeFileSync(
    join(cwd, ".env"),
    '\ufeffUPSTREAM_BASE_URL="http://localhost:1/x/"\r\n\r\nexport JEV_PORT=wrong\r\n',
  );
  await cli([], { cwd, env: { JEV_PORT: "0" } }).printed(/sending to http:\/\/localhost:1\/x,/);
  copyFileSync(join(ROOT, ".env.example"), join(cwd, ".env"));
  const [line] = await cli([], { cwd, env: { JEV_PORT: "0" } }).printed(/Listening[^"]*/);
  expect(line).toContain("sending to http://127.0.0.1:8317/v1, with the effort chosen by rules");
});

test("readiness follows the upstream's port, and asks it nothing", async () => {
  const proxy = await served();
  expect([await ready(proxy), await ready(proxy)]).toEqual([{ status: "ready" }, { status: "ready" }]);
  expect(proxy.upstream.requests).toEqual([]);
  await proxy.upstream.close();
  const down = { status: "not_ready", reason: "dependency_unavailable" };
  await vi.waitFor(async () => expect(await ready(proxy)).toEqual(down), 10_000);
});

async function streaming(variables) {
  const proxy = await served(variables);
  const held = Promise.withResolvers();
  proxy.upstream.intercept = (_, response) =>
    held.resolve(response.writeHead(200)) ?? (response.write(": open\n\n") || true);
  const reply = (await proxy.open(hello)).on("error", () => {});
  return {
    proxy,
    reply,
    upstreamSide: await held.promise,
    log: () => readLog(join(proxy.home, "decisions.jsonl")),
  };
}

test.each(["SIGTERM", "SIGINT"])("%s drains", async (signal) => {
  const { proxy, reply, upstreamSide, log } = await streaming();
  proxy.process.child.kill(signal);
  await proxy.process.printed(/shutdown_started/);
  expect(await ready(proxy)).toEqual({ status: "not_ready", reason: "draining" });
  expect((await proxy.post(hello)).code).toBe("draining");
  upstreamSide.end(sse({ type: "response.completed", response: {} }));
  expect((await reply.toArray()).join("")).toContain("response.completed");
  expect((await proxy.process.exited()).code).toBe(0);
  expect(proxy.events()).toEqual(["listening", "shutdown_started", "shutdown_complete"]);
  expect(log()).toMatchObject([{ outcome: "completed" }]);
});

test.each([
  ["the end of the grace time", "100", 1],
  ["a second signal", "600000", 2],
])("%s cuts what is open", async (_, SHUTDOWN_GRACE_MS, signals) => {
  const { proxy, log } = await streaming({ SHUTDOWN_GRACE_MS });
  for (let n = 0; n < signals; n++) {
    await sleep(700 * n);
    proxy.process.child.kill("SIGTERM");
    await proxy.process.printed(/shutdown_started/);
  }
  expect((await proxy.process.exited()).code).toBe(0);
  expect(proxy.events()).toEqual(["listening", "shutdown_started", "shutdown_deadline", "shutdown_complete"]);
  expect(log()).toMatchObject([{ outcome: "cancelled" }]);
});

test("a store that will not close fails the shutdown", async () => {
  const proxy = await served();
  const fault =
    'import { DatabaseSync } from "node:sqlite"; DatabaseSync.prototype.close = () => { throw new Error(); };';
  await proxy.restart({ nodeArgs: ["--no-warnings", "--import", `data:text/javascript,${fault}`] });
  await proxy.post(hello);
  await proxy.process.stop("SIGTERM");
  expect([(await proxy.process.exited()).code, proxy.events().at(-1)]).toEqual([1, "shutdown_failed"]);
});

test("a terminal gets readable lines, and a closed pipe does no harm", async () => {
  const proxy = await served();
  await proxy.restart({
    env: { NO_COLOR: "1" },
    nodeArgs: ["--import", "data:text/javascript,process.stdout.isTTY = true"],
  });
  await proxy.post(hello);
  await proxy.process.printed(/\d\d:\d\d:\d\d gpt-6-astra jev · high {2}waited \d+ ms, 0% cached, completed/);
  proxy.process.child.stdout.destroy();
  for (let n = 0; n < 3; n++) expect((await proxy.post(hello)).status).toBe(200);
});

test("starting sends nothing anywhere, and logs no decision", async () => {
  const { upstream, jev, decisions, events } = await served();
  expect([upstream.requests, jev.calls, decisions(), events()]).toEqual([[], [], [], ["listening"]]);
});
