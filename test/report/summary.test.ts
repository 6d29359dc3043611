import { expect, test } from "vitest";
import { parseSince } from "../../src/commands/report/parse-since.ts";
import { createConversationAggregator } from "../../src/commands/report/recent-conversations.ts";
import { renderText } from "../../src/commands/report/render-text.ts";
import { createSummariser } from "../../src/commands/report/summary.ts";
import { readLines } from "../../src/log/reader.ts";
import { jsonLines, record } from "./demo-log.ts";

async function summarise(changes, filter = {}, extra = undefined) {
  const summariser = createSummariser(filter, extra);
  await readLines([jsonLines(changes.map(record))], summariser.add);
  return summariser.summary();
}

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

test("sets misses after a change of effort against the others", async () => {
  const { cache } = await summarise([
    { cached_input_tokens: 0 },
    { session: "ses_b", cached_input_tokens: 0 },
    { kind: "side", input_tokens: 90_000, cached_input_tokens: 0 },
    { effort: "low", cached_input_tokens: 2000 },
    { previous_effort: "low" },
    // A large tool output lowers the share, but is no miss.
    { input_tokens: 80_000 },
    { session: null, cached_input_tokens: 0 },
  ]);
  expect(cache).toMatchObject({
    afterChange: { steps: 2, misses: 1 },
    withoutChange: { steps: 2, misses: 1 },
    notCompared: 2,
  });
});

test.each([
  ["a pause", { ts: "2027-01-01T09:06:00Z" }],
  ["an undo", { lineage_status: "branched" }],
  ["a compaction", { input_tokens: 3000 }],
  ["another model", { model: "gpt-6-sol" }],
  ["a line written out of order", { ts: "2027-01-01T08:59:00Z" }],
])("does not blame a change of effort for %s", async (_, change) => {
  const { cache } = await summarise([{}, { effort: "low", cached_input_tokens: 0, ...change }]);
  expect(cache).toMatchObject({ afterChange: { steps: 0 }, notCompared: 2 });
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
