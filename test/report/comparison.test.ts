import { expect, test } from "vitest";
import { createComparisonAggregator } from "../../src/commands/report/comparison-figures.ts";
import { comparisonSentence, showsDifference } from "../../src/commands/report/comparison-section.ts";
import { renderText } from "../../src/commands/report/render-text.ts";
import { normal, seededRandom } from "./demo-log.ts";
import { at, summarise } from "./summarise.ts";

const drawn = (compared_turn, arm, more = {}) => ({ compared_turn, arm, compare_with: "high", ...more });

/**
 * A comparison of `turns` made-up turns, in conversations of very unequal length. The logarithm of a turn's cost
 * has a standard deviation of 1.1, and conversations account for 30% of its variance. `ratio` is the planted
 * effect, and `spread` lets that effect differ between conversations.
 */
function simulate(random, { turns = 400, ratio = 1, timeRatio = ratio, spread = 0 }) {
  const aggregator = createComparisonAggregator();
  for (let conversation = 0, turn = 0; turn < turns; conversation++) {
    const end = Math.min(turns, turn + Math.ceil(5 * Math.exp(normal(random))));
    const [level, effect] = [0.6 * normal(random), spread * normal(random)];
    for (; turn < end; turn++) {
      const routed = random() < 0.5;
      const size = Math.exp(level + 0.92 * normal(random) + (routed ? effect : -effect));
      aggregator.add(
        drawn(`${conversation}.${turn}`, routed ? "routed" : "fixed", {
          costUsd: size * (routed ? ratio : 1),
          duration_ms: 60_000 * size * (routed ? timeRatio : 1),
        }),
      );
    }
  }
  return aggregator.figures();
}

function shareOfRuns(runs, options, holds) {
  const random = seededRandom(20270102);
  return (
    Array.from({ length: runs }, () => holds(simulate(random, options).cost)).filter(Boolean).length / runs
  );
}

test("identical arms show a difference in about one run in twenty", () => {
  const share = shareOfRuns(600, {}, showsDifference);
  expect(share).toBeGreaterThan(0.025);
  expect(share).toBeLessThan(0.07);
});

test("a planted 30% is found at least three times in four at 400 turns", () => {
  expect(shareOfRuns(200, { ratio: 0.7 }, ({ high }) => high < 1)).toBeGreaterThan(0.75);
});

test("an effect that differs by conversation, and is nil on average, is seldom taken for a difference", () => {
  expect(shareOfRuns(200, { spread: 0.5 }, showsDifference)).toBeLessThan(0.1);
});

test.each([
  [
    { ratio: 0.5, timeRatio: 2 },
    /^A typical routed turn cost \d\d% less \(\d\d% to \d\d%\) and took \d+% more time \(\d+% to \d+%\) than one at high, over 400 turns\.$/,
  ],
  [
    { ratio: 0.5, timeRatio: 1 },
    /cost \d\d% less .* 400 turns\. There is no detectable difference yet in time\. About/,
  ],
  [{}, /^There is no detectable difference yet in cost or time .* About [\d,]+ more turns .* 15% in cost\.$/],
  [{ turns: 4 }, /over 4 turns\. About 300 more turns would show a difference of 30% in cost\.$/],
])("the sentence for %j", (options, sentence) => {
  expect(comparisonSentence(simulate(seededRandom(7), options))).toMatch(sentence);
});

test("sums each turn with its subagents, and compares geometric means beside the totals", async () => {
  const seconds = (n) => ({ duration_ms: 1000 * n });
  const summary = await summarise([
    drawn("a.1", "routed", seconds(0.5)),
    drawn("b.1", "fixed", seconds(4)),
    drawn("a.1", "routed", { ...seconds(0.5), session: "child", parent_session: "ses_a" }),
    drawn("a.2", "routed", { ...seconds(100), session: null, turn_id: null }),
    drawn("b.2", "fixed", seconds(100)),
    { kind: "side" },
  ]);
  expect(summary.comparison).toMatchObject({
    effort: "high",
    turns: { routed: 2, fixed: 2 },
    conversations: 2,
    time: {
      ratio: expect.closeTo(0.5, 9),
      low: null,
      high: null,
      total: { routed: 101_000, fixed: 104_000 },
    },
    cost: { ratio: expect.closeTo(Math.SQRT2, 9) },
    steps: { ratio: expect.closeTo(Math.SQRT2, 9), total: { routed: 3, fixed: 2 } },
  });
  expect(renderText(summary)).toMatch(/^There is no detectable difference yet[\s\S]*cannot see the quality/);
});

test("leaves out steered turns whole, and turns compared with an earlier effort, and says so", async () => {
  const summary = await summarise([
    drawn("a.1", "routed", { ts: at(1) }),
    drawn("a.1", null, { ts: at(2) }),
    drawn("a.2", null, { ts: at(3) }),
    drawn("a.2", "fixed", { ts: at(4) }),
    drawn("a.3", "fixed", { ts: at(5) }),
    drawn("b.1", "routed", { compare_with: "medium" }),
  ]);
  expect(summary.comparison).toMatchObject({
    effort: "high",
    turns: { routed: 0, fixed: 1 },
    steered: 2,
    otherEfforts: { medium: 1 },
    steps: { ratio: null, total: { routed: null, fixed: 1 } },
  });
  expect(renderText(summary)).toMatch(
    /2 turns held by a variant.*\n.*latest .* high.* 1 turn compared with medium/,
  );
});

test.each([
  [{ source: "pinned" }, "1 turn held by a variant"],
  [{ reason: "updates_stripped" }, "1 turn whose upstream took no updates."],
])("if no turn can be compared, names the cause and asks for no more turns: %j", async (step, cause) => {
  const text = renderText(await summarise([drawn("a.1", null, step)]));
  expect(text).toMatch(new RegExp(`^No turn could be compared with high. Left out ${cause}`));
  expect(text).not.toContain("more turns");
});

test("an undo counts against the turn before it in its own conversation, and once", async () => {
  const undo = { trigger: "prompt", lineage_status: "branched" };
  const { comparison } = await summarise([
    drawn("a.1", "routed", { outcome: "cancelled" }),
    drawn("b.1", "fixed"),
    drawn("a.2", "routed", undo),
    drawn("a.3", "fixed", undo),
    drawn("a.3", "fixed", undo),
    drawn("b.2", "routed", { lineage_status: "branched" }),
    drawn("c.1", "routed", { outcome: "cancelled" }),
  ]);
  expect(comparison.interruptedOrUndone).toEqual({ routed: 3, fixed: 0 });
});

test("turns with no price are compared by time, and equal turns show no difference", async () => {
  const { comparison } = await summarise(
    Array.from({ length: 90 }, (_, n) =>
      drawn(`${n % 7}.${n}`, n % 3 ? "routed" : "fixed", { model: "mystery" }),
    ),
  );
  expect(comparison).toMatchObject({ cost: { ratio: null }, partlyPriced: { routed: 60, fixed: 30 } });
  expect(comparisonSentence(comparison)).toBe(
    "There is no detectable difference yet in time between routed turns and those at high, over 90 turns. No turn has a known cost.",
  );
});
