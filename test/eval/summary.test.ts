import { join } from "node:path";
import { expect, test } from "vitest";
import { openResults } from "../../src/commands/eval/results-file.ts";
import { renderText, summarize } from "../../src/commands/eval/summary.ts";
import { scratch } from "../support/scratch.ts";

test("the report pairs each task's means, and does not take a missing cost for zero", () => {
  const results = openResults(join(scratch(), "results.jsonl"), {});
  const usual = { event: "attempt", solved: true, steps: 1, seconds: 1, input_tokens: 1, output_tokens: 1 };
  for (const attempt of [
    { arm: "high", task: "a", repeat: 1, cost: 2 },
    { arm: "high", task: "a", repeat: 2, cost: 4 },
    { arm: "high", task: "b", repeat: 1, cost: 9 },
    { arm: "routed", task: "a", repeat: 1, cost: 1, fallbacks: 2 },
    { arm: "routed", task: "b", repeat: 1, cost: null, missing_usage: true },
  ])
    results.add({ ...usual, ...attempt });
  const summary = summarize(["high", "routed"], 8, results);
  expect(summary.arms).toMatchObject([{ mean: { cost: 6 } }, { missing_usage: 1, with_fallbacks: 1 }]);
  expect(summary.comparisons[0].cost).toMatchObject({ tasks: 1, mean: -2, verdict: "too few tasks" });
  expect(renderText(summary)).toMatch(/missing usage +0 +1\n.*with fallbacks +0 +1\n/);
  expect(renderText(summary)).toMatch(/Steps +\+0\.0 .* no detectable difference/);
});
