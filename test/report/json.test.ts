import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { summarise } from "./run-report.ts";

const number = expect.any(Number);
const text = expect.any(String);
const numbers = (names) => Object.fromEntries(names.split(" ").map((name) => [name, number]));

const ARMS = numbers("routed fixed");
const USAGE = numbers(
  "requests withoutUsage withoutPrice belowOwn atOwn aboveOwn inputTokens cachedTokens cacheWriteTokens cacheWriteLongTokens outputTokens reasoningTokens durationMs costUsd",
);
const MEASURE = {
  ...numbers("ratio low high"),
  turns: ARMS,
  typical: ARMS,
  total: ARMS,
  needed: numbers("moreTurns difference"),
  histogram: expect.arrayContaining([numbers("from routed fixed")]),
};
const SPENDING = { session: text, from: text, ...numbers("requests subagentRequests durationMs costUsd") };
const MISSES = numbers("count tokens costUsd");
const AGREEMENT = numbers("steps same below above withoutVerdict");
const holding = (item) => expect.arrayContaining([expect.objectContaining(item)]);

/** What 0.2.0 printed for the log below, with each value replaced by its type. */
const RELEASED = {
  comparison: {
    effort: text,
    ...numbers("conversations steered"),
    turns: ARMS,
    interruptedOrUndone: ARMS,
    partlyPriced: ARMS,
    cost: MEASURE,
    time: MEASURE,
    steps: MEASURE,
    otherEfforts: numbers("medium"),
  },
  requests: number,
  efforts: numbers("high"),
  total: USAGE,
  byEffort: { high: USAGE },
  byModel: { "gpt-6-astra": USAGE },
  byAgent: { "(unknown)": USAGE },
  byTrigger: { other: USAGE },
  byDay: { "2027-01-01": USAGE },
  kinds: numbers("step"),
  sources: numbers("jev"),
  reasons: numbers("no_slot"),
  outcomes: numbers("completed"),
  turns: { count: number, dearest: holding({ turn: text, ...SPENDING }) },
  conversations: { count: number, dearest: holding(SPENDING) },
  cache: {
    ...numbers("share notCompared"),
    misses: MISSES,
    byCause: { unexplained: MISSES },
    dearest: holding({ session: text, at: text, cause: text, ...numbers("tokens costUsd") }),
    afterChange: numbers("steps misses"),
    withoutChange: numbers("steps misses"),
  },
  classifier: numbers("calls medianMs p95Ms stepsThatWaited waitedMs"),
  prediction: { ...AGREEMENT, avoidedMs: number },
  shadow: { ...AGREEMENT, verdicts: numbers("high") },
  fallbacks: numbers("jev_timeout"),
  backgroundFailures: numbers("jev_error"),
  auto: {
    prompts: number,
    tiers: numbers("simple"),
    models: numbers("gpt-6-astra"),
    fallbacks: numbers("jev_error"),
  },
  from: text,
  to: text,
  filter: { since: text, session: text },
  lines: numbers("read damaged other filtered undated"),
};

test("--json has every field that 0.2.0 printed", async () => {
  const compared = [1, 1, 5, 9, 1, 2, 1, 1, 1, 8, 3, 1].flatMap((steps, n) =>
    Array(steps).fill({
      compare_with: "high",
      compared_turn: `${n % 3}.${n}`,
      arm: n % 2 ? "routed" : "fixed",
    }),
  );
  const lines = [
    { compare_with: "medium", compared_turn: "a.1", arm: "fixed" },
    ...compared,
    { cached_input_tokens: 0, reason: "no_slot" },
    { source: "predicted", fallback: "jev_error" },
    { source: "shadow" },
    { source: "fallback", fallback: "jev_timeout" },
    { event: "JevModelDecision", tier: "simple", fallback: "jev_error" },
  ];
  expect(await summarise(lines, "--since", "2026-01-01", "--session", "ses_a")).toMatchObject(RELEASED);
});

test.each([
  ["0.1.0", "The router chose the effort for 4 of 4 steps."],
  ["0.2.0", "Of 4 steps, the router sent 2 below your medium, 2 above, 0 at it."],
])("a log that %s wrote is read whole", async (version, sentence) => {
  const log = readFileSync(new URL(`../fixtures/${version}/decisions.jsonl`, import.meta.url), "utf8");
  expect(await summarise(log)).toMatchObject({
    opening: [sentence],
    efforts: { low: 2, xhigh: 2 },
    quota: [],
    lines: { read: 5, damaged: 0, other: 0 },
  });
});
