import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseSince } from "../../src/commands/report/parse-since.ts";
import { createConversationAggregator } from "../../src/commands/report/recent-conversations.ts";
import { renderText } from "../../src/commands/report/render-text.ts";
import { jsonLines, record } from "./demo-log.ts";
import { at, summarise, summariseText } from "./summarise.ts";

const NO_USAGE = { input_tokens: null, cached_input_tokens: null, output_tokens: null };

test("prices what it can, and counts the rest instead of calling it free", async () => {
  const summary = await summarise([{}, { effort: "low", model: "mystery" }, { effort: null, ...NO_USAGE }]);
  expect(summary.efforts).toEqual({ low: 1, high: 1 });
  expect(summary.total).toMatchObject({ requests: 3, withoutUsage: 1, withoutPrice: 1, inputTokens: 20_000 });
  // 1,000 fresh at $10, 9,000 cached at $1 and 1,000 out at $50 a million.
  expect(summary.total.costUsd).toBeCloseTo(0.069, 6);
  expect(summary.byModel.mystery.costUsd).toBeNull();
  expect(summary.byEffort["(unknown)"].inputTokens).toBeNull();
  expect(summary.cache.share).toBe(0.9);
  expect(renderText(summary)).toMatch(/Known cost[\s\S]*No usage for 1 request[\s\S]*No price for 1 request/);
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
  const summary = await summarise([
    {},
    predicted,
    { ...predicted, effort: "low" },
    { ...predicted, verdict: null, jev_latency_ms: null },
    { source: "shadow", waited_ms: 0, verdict: "low" },
    { source: "shadow", waited_ms: 0, verdict: null, fallback: "jev_timeout", jev_latency_ms: 4000 },
    { source: "fallback", fallback: "jev_error", jev_error_category: "auth" },
    { source: "fallback", reason: "updates_unsupported", waited_ms: 0, jev_latency_ms: null },
    { event: "JevModelDecision", tier: "complex" },
  ]);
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
  expect(renderText(summary)).toMatch(/Would have chosen.*\n +low +1 [\s\S]*Tier.*\n +complex +1 /);
});

test("keeps a bounded number of labels, conversations and steps", async () => {
  const conversations = createConversationAggregator();
  const many = Array.from({ length: 1000 }, (_, n) => ({ model: `m${n}`, session: `s${n >> 1}` }));
  const { byModel } = await summarise([...many, ...Array(250).fill({})], {}, conversations);
  expect(Object.keys(byModel)).toHaveLength(101);
  expect(byModel["(other)"].requests).toBe(1150);
  expect(conversations.figures()).toHaveLength(5);
  expect(conversations.figures()[0]).toMatchObject({ session: "ses_a", omitted: 50, steps: { length: 200 } });
});

test("--since takes dates, times and durations, and guesses at nothing", () => {
  expect(parseSince("7d", 1e12)).toBe(1e12 - 7 * 86_400_000);
  expect(parseSince("2027-01-31")).toBe(new Date(2027, 0, 31).getTime());
  expect(parseSince("2027-01-31 09:30")).toBe(new Date(2027, 0, 31, 9, 30).getTime());
  expect(parseSince("2027-01-31T09:00+02:00")).toBe(Date.UTC(2027, 0, 31, 7));
  expect(parseSince("2027-01-31T09:00:01.500Z")).toBe(Date.UTC(2027, 0, 31, 9, 0, 1, 500));
  for (const wrong of ["", "7", "1M", "01/02/2027", "2027-02-30", "2027-01-31T25:00"])
    expect(() => parseSince(wrong)).toThrow("--since must be");
});

test("counts steps against the user's own effort, by agent, trigger and day", async () => {
  const own = { own_effort: "medium", agent: "build" };
  const summary = await summarise([
    { ...own, agent: "plan", trigger: "prompt" },
    { ...own, effort: "low", trigger: "read" },
    { ...own, effort: "medium", trigger: "read", ts: "2027-01-02T00:00:00Z" },
    { ...own, effort: "low", kind: "side", trigger: null },
    { ts: null },
  ]);
  expect(summary).toMatchObject({
    total: { belowOwn: 1, atOwn: 1, aboveOwn: 1 },
    byAgent: { plan: { requests: 1, aboveOwn: 1 }, build: { requests: 3, belowOwn: 1 } },
    byTrigger: { read: { requests: 2, costUsd: expect.closeTo(0.138, 6) } },
    byDay: { "2027-01-01": { requests: 3 }, "2027-01-02": { requests: 1 }, "(unknown)": { requests: 1 } },
  });
  expect(renderText(summary)).toMatch(/build +3 +50.0% +0.0% [\s\S]*above your own +1 +33.3%/);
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
  [{ session: "ses_a" }, 6],
  [{ session: "child" }, 3],
  [{ session: "ses_a", since: Date.parse(at(2)) }, 4],
])("the filter %j takes in subagents", async (filter, requests) => {
  expect((await summarise(FAMILY, filter)).requests).toBe(requests);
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

test("lists the ten dearest of more turns than it follows at a time", async () => {
  const { turns } = await summarise(
    Array.from({ length: 10_100 }, (_, n) => ({
      turn_id: `t${n}`,
      output_tokens: n % 1000 === 0 ? 99_000 - n : 1,
    })),
  );
  expect(turns.count).toBe(10_100);
  expect(turns.dearest.map(({ turn }) => turn)).toEqual(Array.from({ length: 10 }, (_, n) => `t${1000 * n}`));
});

test("a log of 0.1.0 reports alone, and mixed with new lines", async () => {
  const released = readFileSync(new URL("../fixtures/0.1.0/decisions.jsonl", import.meta.url), "utf8");
  const alone = await summariseText(released);
  expect(alone).toMatchObject({
    comparison: null,
    requests: 4,
    auto: { prompts: 1 },
    lines: { read: 5, damaged: 0, other: 0 },
  });
  expect(renderText(alone)).not.toMatch(/Agent|Trigger|your own effort/);

  const drawn = {
    agent: "build",
    own_effort: "max",
    arm: "fixed",
    compare_with: "high",
    compared_turn: "c.t",
  };
  expect(await summariseText(released + jsonLines([record(drawn)]) + released)).toMatchObject({
    requests: 9,
    total: { belowOwn: 1, atOwn: 0, aboveOwn: 0 },
    byAgent: { build: { requests: 1 }, "(unknown)": { requests: 8 } },
    comparison: { turns: { routed: 0, fixed: 1 }, steered: 0 },
  });
});
