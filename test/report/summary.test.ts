import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { jsonLines, record } from "./demo-log.ts";
import { at, summarise, textOf } from "./run-report.ts";

const NO_USAGE = { input_tokens: null, cached_input_tokens: null, output_tokens: null };

test("prices what it can, and counts the rest instead of calling it free", async () => {
  const lines = [{}, { effort: "low", model: "mystery" }, { effort: null, ...NO_USAGE }];
  const summary = await summarise(lines);
  expect(summary.efforts).toEqual({ low: 1, high: 1 });
  expect(summary.total).toMatchObject({ requests: 3, withoutUsage: 1, withoutPrice: 1, inputTokens: 20_000 });
  // 1,000 fresh at $10, 9,000 cached at $1 and 1,000 out at $50 a million.
  expect(summary.total.costUsd).toBeCloseTo(0.069, 6);
  expect(summary.byModel.mystery.costUsd).toBeNull();
  expect(summary.byEffort["(unknown)"].inputTokens).toBeNull();
  expect(summary.cache.share).toBe(0.9);
  expect(await textOf(lines, "--full")).toMatch(
    /Known cost[\s\S]*No usage for 1 request[\s\S]*No price for 1 request/,
  );
});

test.each([
  // Of 100,000 tokens written: Opus 5.5 takes $4 a million as input and $5 as a short write, Astra $10 and $12.50.
  ["claude-opus-5-5", 0, 0.5],
  ["claude-opus-5-5", 100_000, 0.8],
  ["claude-opus-5-5", 40_000, 0.62],
  ["gpt-6-astra", 100_000, 2.5],
  ["gpt-6-astra", null, 1.25],
  ["gpt-6-astra", undefined, 1.25],
])("on %s, cache writes of which %s are long-lived cost %d dollars", async (model, long, cost) => {
  const written = {
    input_tokens: 100_000,
    cached_input_tokens: 0,
    cache_write_tokens: 100_000,
    output_tokens: 0,
  };
  const { total } = await summarise([{ model, ...written, cache_write_long_tokens: long }]);
  expect(total).toMatchObject({
    costUsd: expect.closeTo(cost, 6),
    cacheWriteTokens: 100_000,
    cacheWriteLongTokens: long ?? null,
  });
});

test("the surcharge on a large request applies to long-lived writes too", async () => {
  const written = { input_tokens: 300_000, cache_write_tokens: 300_000, cache_write_long_tokens: 300_000 };
  const { total } = await summarise([{ ...written, cached_input_tokens: 0, output_tokens: 0 }]);
  expect(total.costUsd).toBeCloseTo(0.3 * 10 * 2.5 * 2, 6);
});

test("scores predictions, shadow verdicts and fallbacks apart", async () => {
  const predicted = { source: "predicted", waited_ms: 0, jev_latency_ms: 300 };
  const lines = [
    {},
    predicted,
    { ...predicted, effort: "low" },
    { ...predicted, verdict: null, jev_latency_ms: null },
    { source: "shadow", waited_ms: 0, verdict: "low" },
    { source: "shadow", waited_ms: 0, verdict: null, fallback: "jev_timeout", jev_latency_ms: 4000 },
    { source: "fallback", fallback: "jev_error", jev_error_category: "auth" },
    { source: "fallback", reason: "updates_unsupported", waited_ms: 0, jev_latency_ms: null },
    { event: "JevModelDecision", tier: "complex" },
  ];
  const summary = await summarise(lines);
  expect(summary.requests).toBe(8);
  expect(summary.classifier).toEqual({
    calls: 6,
    medianMs: 200,
    p95Ms: 4000,
    stepsThatWaited: 2,
    waitedMs: 400,
  });
  expect(summary.prediction).toEqual({
    steps: 3,
    same: 1,
    below: 1,
    above: 0,
    withoutVerdict: 1,
    avoidedMs: 600,
  });
  expect(summary.shadow).toMatchObject({ steps: 2, above: 1, withoutVerdict: 1, verdicts: { low: 1 } });
  expect(summary.fallbacks).toEqual({ "jev_error (auth)": 1, updates_unsupported: 1 });
  expect(summary.backgroundFailures).toEqual({ jev_timeout: 1 });
  expect(summary.auto).toMatchObject({ prompts: 1, tiers: { complex: 1 } });
  expect(await textOf(lines, "--full")).toMatch(/would have chosen.*\nlow +1 [\s\S]*Tier.*\ncomplex +1 /);
});

test.each([
  ["2027-01-31", new Date(2027, 0, 31)],
  ["2027-01-31 09:30", new Date(2027, 0, 31, 9, 30)],
  ["2027-01-31T09:00+02:00", new Date("2027-01-31T07:00Z")],
  ["2027-01-31T09:00:01.500Z", new Date("2027-01-31T09:00:01.500Z")],
])("--since reads %s", async (given, time) => {
  expect((await summarise([], "--since", given)).filter.since).toBe(time.toISOString());
});

test("--since takes a duration back from now", async () => {
  const daysAgo = (days) => ({ ts: new Date(Date.now() - days * 86_400_000).toISOString() });
  expect((await summarise([6.9, 7.1].map(daysAgo), "--since", "7d")).requests).toBe(1);
});

test.each(["7", "1M", "01/02/2027", "2027-02-30", "2027-01-31T25:00"])(
  "--since does not guess at %s",
  (given) => expect(summarise([], "--since", given)).rejects.toThrow("--since must be"),
);

test("counts steps against the user's own effort, by agent, trigger and day", async () => {
  const own = { own_effort: "medium", agent: "build" };
  const lines = [
    { ...own, agent: "plan", trigger: "prompt" },
    { ...own, effort: "low", trigger: "read" },
    { ...own, effort: "medium", trigger: "read", ts: "2027-01-02T00:00:00Z" },
    { ...own, effort: "low", kind: "side", trigger: null },
    { ts: null },
  ];
  const summary = await summarise(lines);
  expect(summary).toMatchObject({
    total: { belowOwn: 1, atOwn: 1, aboveOwn: 1 },
    byAgent: { plan: { requests: 1, aboveOwn: 1 }, build: { requests: 3, belowOwn: 1 } },
    byTrigger: { read: { requests: 2, costUsd: expect.closeTo(0.138, 6) } },
    byDay: { "2027-01-01": { requests: 3 }, "2027-01-02": { requests: 1 }, "(unknown)": { requests: 1 } },
  });
  expect(await textOf(lines, "--full")).toMatch(/build +3 +50.0% +0.0% /);
});

const FAMILY = [
  { ts: at(0), trigger: "prompt" },
  // The grandchild's line is written before that of the step which started it.
  { ts: at(2), session: "grandchild", parent_session: "child", turn_id: "msg_g" },
  { ts: at(1), session: "child", parent_session: "ses_a", turn_id: "msg_c" },
  { ts: at(3), kind: "side" },
  { ts: at(4), turn_id: "msg_b", trigger: "prompt" },
  // A subagent in the background outlasts its turn.
  { ts: at(5), session: "child", parent_session: "ses_a", turn_id: "msg_c" },
  { ts: at(6), session: "ses_b", output_tokens: 2000 },
];

test("folds subagents, however deep, into the turn and the conversation that started them", async () => {
  const { turns, conversations } = await summarise(FAMILY);
  expect(turns).toMatchObject({
    count: 3,
    dearest: [
      {
        session: "ses_a",
        turn: "msg_a",
        requests: 4,
        subagentRequests: 3,
        costUsd: expect.closeTo(0.276, 6),
      },
      { session: "ses_b" },
      { session: "ses_a", turn: "msg_b", from: at(4), requests: 1 },
    ],
  });
  expect(conversations.dearest).toMatchObject([{ session: "ses_a", requests: 6 }, { session: "ses_b" }]);
});

test.each([
  [["--session", "ses_a"], 6],
  [["--session", "child"], 3],
  [["--session", "ses_a", "--since", at(2)], 4],
])("the filter %j takes in subagents", async (flags, requests) => {
  expect((await summarise(FAMILY, ...flags)).requests).toBe(requests);
});

test.each([
  [["--agent", "Build"], 3],
  [["--agent", "plan"], 1],
  [["--agent", "explore"], 1],
  [["--model", "openai/gpt-6-astra"], 3],
  [["--model", "gpt-6-sol", "--agent", "plan"], 1],
  [["--model", "gpt-6-sol", "--agent", "build"], 0],
])("%j keeps those turns, with their subagents", async (flags, requests) => {
  const lines = [
    { agent: "build" },
    { agent: "explore", model: "gpt-6-luna", session: "child", parent_session: "ses_a" },
    { agent: "build" },
    { agent: "plan", model: "gpt-6-sol", turn_id: "msg_b" },
  ];
  expect(await summarise(lines, ...flags)).toMatchObject({ requests, lines: { filtered: 4 - requests } });
});

test("sessions that name each other as parent still report", async () => {
  const loop = [{ parent_session: "ses_b" }, { session: "ses_b", parent_session: "ses_a" }];
  expect((await summarise(loop)).requests).toBe(2);
});

test.each(["ses_a", null])("in session %s with no turn id, a prompt begins a turn", async (session) => {
  const steps = [
    {},
    { trigger: "prompt" },
    { trigger: "prompt", source: "repeat" },
    {},
    { trigger: "prompt" },
  ];
  const { turns } = await summarise(steps.map((step) => ({ ...step, session, turn_id: null })));
  expect(turns.dearest.map(({ requests }) => requests)).toEqual([3, 1]);
});

test("lists the ten dearest turns", async () => {
  const { turns } = await summarise(
    Array.from({ length: 30 }, (_, n) => ({ turn_id: `t${n}`, output_tokens: n })),
  );
  expect(turns.count).toBe(30);
  expect(turns.dearest.map(({ turn }) => turn)).toEqual(Array.from({ length: 10 }, (_, n) => `t${29 - n}`));
});

// The ids are as the real clients sent them.
test.each([
  ["ses_d2b5092f8ffezJMYNXiO5GW4lh", "claude-opus-5-5", "opencode --session"],
  ["01a2d4ac-43e6-7d20-8e98-1728c0d125f9", "gpt-6-astra", "codex resume"],
  ["b1b97c70-4516-4b1b-9062-ca4fb2cf6020", "claude-opus-5-5", "claude --resume"],
  ["b1b97c70-4516-4b1b-9062-ca4fb2cf6020", "gpt-6-astra", "jev-router report --session"],
])("a dear turn of %s on %s comes with its time and `%s`", async (session, model, command) => {
  expect(await textOf([{ session, model }])).toMatch(
    new RegExp(`2027-01-01 09:00 UTC .* ${command} ${session}\n`),
  );
});

test.each(["ses_a; echo", "ses_$(id)", "--help"])(
  "no command is offered for the session %s",
  async (session) => {
    expect((await summarise([{ session }])).turns.dearest).toMatchObject([{ session, command: null }]);
  },
);

test("shows each subscription's latest quota, and a rise only within one conversation and window", async () => {
  const quota = (used_percent, resets_at = at(200)) => [{ window_minutes: 300, used_percent, resets_at }];
  const claude = { model: "claude-opus-5-5", session: "c" };
  const text = await textOf([
    { ts: at(0), session: "other", quota: quota(10) },
    { ts: at(1), quota: quota(36) },
    { ts: at(2), ...claude, quota: quota(3) },
    { ts: at(3), quota: quota(42) },
    { ts: at(4), quota: null },
    { ts: at(240), ...claude, quota: quota(7, at(500)) },
  ]);
  expect(text).toContain(
    "ChatGPT quota as of 2027-01-01 09:03 UTC. 5-hour limit: 42% used, 36% earlier in that conversation.",
  );
  expect(text).toContain("Claude quota as of 2027-01-01 13:00 UTC. 5-hour limit: 7% used.");
  expect(text).toContain("whole account");
  expect(await textOf([{}])).not.toContain("quota");
});

test("counts the requests that were sent again", async () => {
  expect(await textOf([{ sends: 1 }, { sends: 3 }, {}], "--full")).toContain(
    "1 request went to the upstream more than once",
  );
});

test("a log of 0.1.0 reports alone, and mixed with new lines", async () => {
  const released = readFileSync(new URL("../fixtures/0.1.0/decisions.jsonl", import.meta.url), "utf8");
  const alone = await summarise(released);
  expect(alone).toMatchObject({
    comparison: null,
    requests: 4,
    auto: { prompts: 1 },
    lines: { read: 5, damaged: 0, other: 0 },
  });
  expect(await textOf(released, "--full")).not.toMatch(/Agent|Trigger|below your/);

  const drawn = {
    agent: "build",
    own_effort: "max",
    arm: "fixed",
    compare_with: "high",
    compared_turn: "c.t",
  };
  expect(await summarise(released + jsonLines([record(drawn)]) + released)).toMatchObject({
    requests: 9,
    total: { belowOwn: 1, atOwn: 0, aboveOwn: 0 },
    byAgent: { build: { requests: 1 }, "(unknown)": { requests: 8 } },
    comparison: { turns: { routed: 0, fixed: 1 }, steered: 0 },
  });
});
