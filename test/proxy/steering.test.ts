import { expect, test, vi } from "vitest";
import { expectCacheHits } from "../support/prefix.ts";
import { served } from "../support/serve.ts";
import { byName, chat, lookOnce } from "../support/users.ts";

async function proxied(variables) {
  const proxy = await served({ JEV_PREDICT: "false", ...variables });
  proxy.jev.choose = byName;
  proxy.upstream.model = lookOnce();
  return { proxy, user: (headers) => chat("responses", proxy.post, { headers }) };
}

test("an effort header covers its own request, keeps the cache, and never reaches the upstream", async () => {
  const { proxy, user } = await proxied({ JEV_MAX_EFFORT: "xhigh" });
  const client = user();
  const steps = [
    ["low", { "X-Jev-Effort": " HIGH " }, "high"],
    ["low", { "x-jev-effort": "" }, "low"],
    ["low", { "x-jev-min-effort": "medium" }, "high"],
    ["xhigh", { "x-jev-max-effort": "low" }, "low"],
    ["low", { "x-jev-effort": "max" }, "xhigh"],
    ["low", { "x-jev-effort": "none" }, "low"],
    ["low", { "x-jev-min-effort": "max", "x-jev-max-effort": "max" }, "xhigh"],
  ];
  for (const [prompt, headers] of steps) await client.say(prompt, { headers });
  const { requests } = proxy.upstream;
  expect(requests.map(({ effort }) => effort)).toEqual(steps.map((step) => step[2]));
  expect(JSON.stringify(requests.map(({ headers }) => headers))).not.toContain("x-jev");
  expectCacheHits(requests);
  expect(proxy.jev.calls).toHaveLength(2);
});

test.each([
  [{ "x-jev-effort": "turbo" }, "x-jev-effort must be one of none, low, medium, high, xhigh, max."],
  [{ "x-jev-min-effort": "high", "x-jev-max-effort": "low" }, "must not be above"],
])("a request with the headers %j is refused, with the reason", async (headers, message) => {
  const { proxy, user } = await proxied();
  const { status, text } = await user(headers).say("low");
  expect([status, text, proxy.upstream.requests]).toEqual([400, expect.stringContaining(message), []]);
});

test("JEV_ENABLED=false returns an open conversation to its own effort, and leaves a new one alone", async () => {
  const { proxy, user } = await proxied();
  const client = user({ "x-jev-effort": "" });
  await client.say("max");
  await proxy.restart({ env: { JEV_ENABLED: "false" } });
  expect((await client.say("max", { headers: { "x-jev-effort": "low" } })).sent.effort).toBe("medium");
  expectCacheHits(proxy.upstream.requests);
  const fresh = user();
  expect((await fresh.say("low")).sent.body.input.slice(1)).toEqual(fresh.history);
  expect(proxy.jev.calls).toHaveLength(1);
});

test("compareWith splits the turns in half, subagents go with their parent, and no cache is missed", async () => {
  const { proxy, user } = await proxied({ JEV_COMPARE_WITH: "high" });
  const clients = [
    [
      { "session-id": "s", "thread-id": "s" },
      (n) => ({ "session-id": "s", "thread-id": n, "x-codex-parent-thread-id": "s" }),
    ],
    [
      { "x-claude-code-session-id": "c" },
      (n) => ({ "x-claude-code-session-id": "c", "x-claude-code-agent-id": n }),
    ],
    [{ "x-session-id": "o" }, (n) => ({ "x-session-id": n, "x-parent-session-id": "o" })],
  ];
  for (const [parentHeaders, childHeaders] of clients) {
    const parent = user(parentHeaders);
    const sent = [];
    for (let turn = 0; turn < 8; turn++) {
      sent.push((await parent.say(`max look ${Object.keys(parentHeaders)}`)).sent);
      await user(childHeaders(`child${turn}`)).say("xhigh");
      sent.push((await parent.say()).sent);
    }
    expectCacheHits(sent);
  }

  await vi.waitFor(() => expect(proxy.decisions()).toHaveLength(72));
  const turns = [...Map.groupBy(proxy.decisions(), (line) => line.compared_turn).values()];
  const shapes = turns.map((steps) => steps.map(({ arm, effort }) => `${arm} ${effort}`).join(", "));
  const routed = shapes.filter((shape) => shape === "routed max, routed xhigh, routed low").length;
  const fixed = shapes.filter((shape) => shape === "fixed high, fixed high, fixed high").length;
  expect([routed + fixed, proxy.jev.calls.length]).toEqual([24, 3 * routed]);
  expect(Math.min(routed, fixed)).toBeGreaterThan(7);
  expect(turns[0].map(({ agent }) => agent)).toEqual([null, "subagent", null]);
});
