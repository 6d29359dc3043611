import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { request, user } from "../support/items.ts";
import { closing } from "../support/scratch.ts";
import { served } from "../support/serve.ts";
import { versions } from "./programs.ts";
import { stage } from "./stage.ts";

async function inOpenCode(version) {
  const { host, jev, upstream } = closing(await stage(version));
  await host.serve();
  const id = await host.session();
  return { jev, upstream, step: (text) => host.prompt(id, text) };
}

async function throughProxy() {
  const { post, jev, upstream } = await served();
  return { jev, upstream, step: (text) => post(request([user(text)])) };
}

test.each([
  ["the proxy on Node", throughProxy],
  ...versions("1.19.5", "1.18.29", "2.2.5").map((each) => [`OpenCode ${each}`, () => inOpenCode(each)]),
])("%s keeps its connections between steps, and survives their closing", async (_, start) => {
  const { jev, upstream, step } = await start();
  // Without a hint from the server, the client's own limit applies.
  for (const { server } of [jev, upstream]) server.keepAliveTimeout = 0;
  await step("one");
  // The check for stripped updates follows the first step, and may open a connection of its own.
  await vi.waitFor(() => expect(upstream.checks).toHaveLength(1), { timeout: 10_000 });
  const opened = upstream.connections;
  await sleep(16_000);
  await step("two");
  expect([jev.calls.length, jev.connections, upstream.connections]).toEqual([2, 1, opened]);

  for (const { server } of [jev, upstream]) server.closeIdleConnections();
  await sleep(100);
  await step("three");
  expect([jev.calls.length, upstream.requests.at(-1).effort]).toEqual([3, "high"]);
});
