import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { listen, sse } from "../fakes/server.ts";
import { ROOT } from "../hosts/programs.ts";
import { moveClock } from "../support/clock.ts";
import { request, user } from "../support/items.ts";
import { readLog } from "../support/log.ts";
import { closing, scratch } from "../support/scratch.ts";
import { cli, served, spawned } from "../support/serve.ts";

const hello = request([user("hello")]);
const ready = async ({ post }) => JSON.parse((await post(undefined, { method: "GET", path: "/ready" })).text);

test.each([
  [{ JEV_PORT: "http" }, "JEV_PORT must be a whole number"],
  [{ UPSTREAM_AUTH: "bearer" }, "needs UPSTREAM_API_KEY"],
  [{ UPSTREAM_API_KEY: "s3cret" }, "only UPSTREAM_AUTH=bearer sends it"],
  [{ UPSTREAM_BASE_URL: "https://api.example/v1" }, "is remote"],
  [{ UPSTREAM_BASE_URL: "http://api.example/v1", UPSTREAM_AUTH: "forward" }, "must be an https:// URL"],
  [{ JEV_HOST: "0.0.0.0" }, "JEV_PROXY_TOKEN is required"],
])("the proxy does not start with %j, and says why", async (variables, cause) => {
  const { message } = await served(variables).catch((error) => error);
  expect(message).toContain(cause);
  expect(message).not.toContain("s3cret");
});

test("serve exits 1 with one line when its port is taken", async () => {
  const { port } = new URL(closing(await listen(() => {})).url);
  const { code, output } = await cli(["serve"], { env: { JEV_PORT: port } }).exited();
  expect([code, JSON.parse(output)]).toMatchObject([
    1,
    { event: "startup_failed", message: expect.stringContaining(`Port ${port} is in use`) },
  ]);
});

test("serve reads .env as people save it, under the environment", async () => {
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

test("readiness follows the upstream's port, and sends nothing anywhere", async () => {
  const proxy = await served();
  expect([await ready(proxy), await ready(proxy)]).toEqual([{ status: "ready" }, { status: "ready" }]);
  expect([proxy.upstream.requests, proxy.jev.calls, proxy.decisions()]).toEqual([[], [], []]);
  await proxy.upstream.close();
  const down = { status: "not_ready", reason: "dependency_unavailable" };
  moveClock(5000);
  expect(await ready(proxy)).toEqual(down);
});

async function streaming(variables) {
  const proxy = await spawned(variables);
  const held = Promise.withResolvers();
  proxy.upstream.intercept = (_, response) =>
    held.resolve(response.writeHead(200)) ?? (response.write("data: 1\n\n") || true);
  const reply = (await proxy.open(hello)).on("error", () => {});
  return {
    proxy,
    reply,
    upstreamSide: await held.promise,
    log: () => readLog(join(proxy.home, "decisions.jsonl")),
  };
}

test("on SIGTERM serve refuses new requests, finishes the open ones, and exits 0", async () => {
  const { proxy, reply, upstreamSide, log } = await streaming();
  proxy.process.child.kill("SIGTERM");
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
])("after SIGINT, %s cuts the requests that are still open", async (_, SHUTDOWN_GRACE_MS, signals) => {
  const { proxy, log } = await streaming({ SHUTDOWN_GRACE_MS });
  for (let n = 0; n < signals; n++) {
    await sleep(700 * n);
    proxy.process.child.kill("SIGINT");
    await proxy.process.printed(/shutdown_started/);
  }
  expect((await proxy.process.exited()).code).toBe(0);
  expect(proxy.events()).toEqual(["listening", "shutdown_started", "shutdown_deadline", "shutdown_complete"]);
  expect(log()).toMatchObject([{ outcome: "cancelled" }]);
});

test("a store that will not close makes serve exit 1", async () => {
  const fault =
    'import { DatabaseSync } from "node:sqlite"; DatabaseSync.prototype.close = () => { throw new Error(); };';
  const proxy = await spawned(
    {},
    { nodeArgs: ["--no-warnings", "--import", `data:text/javascript,${fault}`] },
  );
  await proxy.post(hello);
  await proxy.process.stop("SIGTERM");
  expect([(await proxy.process.exited()).code, proxy.events().at(-1)]).toEqual([1, "shutdown_failed"]);
});

test("serve gives a terminal readable lines, and a closed pipe does no harm", async () => {
  const nodeArgs = ["--import", "data:text/javascript,process.stdout.isTTY = true"];
  const proxy = await spawned({ NO_COLOR: "1" }, { nodeArgs });
  await proxy.post(hello);
  await proxy.process.printed(/\d\d:\d\d:\d\d gpt-6-astra jev · high {2}waited \d+ ms, 0% cached, completed/);
  proxy.process.child.stdout.destroy();
  for (let n = 0; n < 3; n++) expect((await proxy.post(hello)).status).toBe(200);
});
