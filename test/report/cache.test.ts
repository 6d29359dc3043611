import { expect, test } from "vitest";
import { at, summarise, textOf } from "./run-report.ts";

const MISS = { effort: "low", cached_input_tokens: 0 };
const CLAUDE = { model: "claude-opus-5-5" };
const LONG_LIVED = { ...CLAUDE, cache_write_tokens: 1000, cache_write_long_tokens: 1000 };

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
  ["pause", {}, { ts: at(31) }],
  ["pause", CLAUDE, { ...CLAUDE, ts: at(6) }],
  ["pause", LONG_LIVED, { ...CLAUDE, ts: at(61) }],
  ["model_change", {}, { model: "gpt-6-sol", ts: at(31) }],
  ["model_change", {}, { ...CLAUDE, lineage_status: "new", input_tokens: 9500 }],
  ["history_rewritten", {}, { lineage_status: "branched" }],
  ["history_rewritten", {}, { lineage_status: "new" }],
  ["history_rewritten", {}, { input_tokens: 3000 }],
  ["history_rewritten", { kind: "side" }, { session: null, lineage_status: "branched" }],
  ["after_effort_change", {}, { ts: at(29) }],
  ["after_effort_change", LONG_LIVED, { ...CLAUDE, ts: at(59) }],
  ["unexplained", {}, { effort: "high" }],
])("counts a miss as %s, after %j and with %j", async (cause, first, second) => {
  const { cache } = await summarise([first, { ...MISS, ...second }]);
  expect(cache).toMatchObject({
    misses: { count: 1 },
    byCause: { [cause]: { count: 1 } },
    dearest: [{ cause }],
  });
  expect(cache.afterChange.misses).toBe(cause === "after_effort_change" ? 1 : 0);
});

test("a miss costs what was paid beyond the price of a hit", async () => {
  const lines = [
    {},
    // 10,000 tokens were written at $12.50 a million, which a hit would have read at $1.
    { ...MISS, input_tokens: 12_000, cache_write_tokens: 12_000 },
    // 8,000 more were plain input at $10.
    { input_tokens: 13_000, cached_input_tokens: 4000 },
    { ...MISS, model: "gpt-9", host_cost_usd: 1 },
  ];
  expect((await summarise(lines)).cache.dearest).toMatchObject([
    { tokens: 10_000, costUsd: expect.closeTo(0.115, 6) },
    { tokens: 8000, costUsd: expect.closeTo(0.072, 6) },
    { costUsd: null },
  ]);
  expect(await textOf(lines, "--full")).toContain("3 steps missed the cache, at an extra cost of $0.19.");
});

test("an undo or a pause that still hits is no miss", async () => {
  const { cache } = await summarise([{}, { lineage_status: "branched" }, { ts: at(90) }]);
  expect(cache).toMatchObject({ misses: { count: 0 }, notCompared: 3 });
});

test("lines that were written out of order are compared in order", async () => {
  const { cache } = await summarise([
    { ts: at(1), input_tokens: 11_000 },
    { ts: at(0), ...MISS },
  ]);
  expect(cache).toMatchObject({ misses: { count: 0 }, withoutChange: { steps: 1 } });
});

test("subagents that share their parent's session are each measured against their own last step", async () => {
  const step = (input_tokens, cached_input_tokens, more = {}) => ({
    input_tokens,
    cached_input_tokens,
    ...more,
  });
  const sol = { model: "gpt-6-sol" };
  const { cache } = await summarise([
    step(100_000, 0, { lineage_status: "new" }),
    step(8000, 0, { ...sol, lineage_status: "new" }),
    step(30_000, 7936, sol),
    step(101_000, 99_968),
    step(31_000, 0, sol),
  ]);
  expect(cache.dearest).toMatchObject([{ cause: "unexplained", tokens: 30_000 }]);
});

test("--agent does not take another agent's steps for a pause", async () => {
  const lines = [{ agent: "build" }, { agent: "plan", ts: at(20) }, { agent: "build", ts: at(40), ...MISS }];
  expect((await summarise(lines, "--agent", "build")).cache.dearest).toMatchObject([
    { cause: "after_effort_change" },
  ]);
  expect((await summarise(lines, "--agent", "plan")).cache.dearest).toEqual([]);
});
