import { expect, test } from "vitest";
import { comparisonFigures, showsDifference } from "../../src/commands/report/comparison.ts";
import { normal, seededRandom } from "./demo-log.ts";
import { at, summarise, textOf } from "./run-report.ts";

const drawn = (compared_turn, arm, more = {}) => ({ compared_turn, arm, compare_with: "high", ...more });

/**
 * The lines of `turns` made-up turns, in conversations of very unequal length. The logarithm of a turn's cost
 * has a standard deviation of 1.1, and conversations account for 30% of its variance. `ratio` is the planted
 * effect, and `spread` lets that effect differ between conversations. `stops` are the shares of routed and
 * fixed turns that are interrupted.
 */
function simulate(random, { turns = 400, ratio = 1, timeRatio = ratio, spread = 0, stops }) {
  const lines = [];
  for (let conversation = 0, turn = 0; turn < turns; conversation++) {
    const end = Math.min(turns, turn + Math.ceil(5 * Math.exp(normal(random))));
    const [level, effect] = [0.6 * normal(random), spread * normal(random)];
    for (; turn < end; turn++) {
      const routed = random() < 0.5;
      const size = Math.exp(level + 0.92 * normal(random) + (routed ? effect : -effect));
      lines.push(
        drawn(`${conversation}.${turn}`, routed ? "routed" : "fixed", {
          model: "priced by the host",
          host_cost_usd: size * (routed ? ratio : 1),
          effort: routed ? "low" : "high",
          outcome: stops && random() < stops[routed ? 0 : 1] ? "cancelled" : "completed",
          duration_ms: 60_000 * size * (routed ? timeRatio : 1),
        }),
      );
    }
  }
  return lines;
}

/** Goes past the log, since a thousand runs through a file would be slow. */
function shareOfRuns(runs, options, holds) {
  const random = seededRandom(20270102);
  const outcomes = Array.from({ length: runs }, () => {
    const requests = simulate(random, options).map((line) =>
      Object.assign(line, { costUsd: line.host_cost_usd }),
    );
    return holds(comparisonFigures({ requests, context: requests, isSelected: () => true }));
  });
  return outcomes.filter(Boolean).length / runs;
}

const costDiffers = ({ cost }) => showsDifference(cost);
const stopsDiffer = ({ interruptedDifference }) => showsDifference(interruptedDifference, 0);

test("identical arms show a difference in about one run in twenty", () => {
  const share = shareOfRuns(600, {}, costDiffers);
  expect(share).toBeGreaterThan(0.025);
  expect(share).toBeLessThan(0.07);
});

test("a planted 30% is found at least three times in four at 400 turns", () => {
  expect(shareOfRuns(200, { ratio: 0.7 }, ({ cost }) => cost.high < 1)).toBeGreaterThan(0.75);
});

test("an effect that differs by conversation, and is nil on average, is seldom taken for a difference", () => {
  expect(shareOfRuns(200, { spread: 0.5 }, costDiffers)).toBeLessThan(0.1);
});

test.each([
  [30, 0.2],
  [400, 0.07],
])("over %i turns, equal interruption rates of %d seldom show a difference", (turns, rate) => {
  expect(shareOfRuns(300, { turns, stops: [rate, rate] }, stopsDiffer)).toBeLessThan(0.06);
});

test("with no interruption in either arm, the interval still has a width", async () => {
  const { comparison } = await summarise(simulate(seededRandom(7), { turns: 40 }));
  expect(comparison.interruptedDifference.high).toBeGreaterThan(0.05);
});

test.each([
  [
    { ratio: 0.5, timeRatio: 2 },
    /^A typical routed turn cost \d\d% less \(\d\d% to \d\d%\) and took \d+% more time \(\d+% to \d+%\) than one at high, over 400 turns\.\n/,
  ],
  [
    { ratio: 0.5, timeRatio: 1 },
    /^A typical routed turn cost \d\d% less \(\d\d% to \d\d%\) than one at high/,
  ],
  [
    { turns: 1500, ratio: 0.76, stops: [0.124, 0.067] },
    /^A typical .* less .* turns, but routed turns were interrupted or undone more often: 1\d\.\d% against \d\.\d% \(\+\d\.\d to \+\d+\.\d points\)\.\n.*set minEffort to "medium"/,
  ],
  [{ turns: 100, ratio: 0.2, stops: [0.124, 0.067] }, /^A typical .* over 100 turns\.\n\n/],
  [{}, /^There is no detectable difference yet in cost or time .*About [\d,]+ more turns .* 15% in cost\./s],
  [{ turns: 4 }, /over 4 turns\..*About 300 more turns would show a difference of 30% in cost\./s],
])("what the report says of turns with %j", async (options, text) => {
  expect(await textOf(simulate(seededRandom(7), options))).toMatch(text);
});

test("where routed turns cost more and ran higher, it advises a ceiling at the compared effort", async () => {
  const lines = simulate(seededRandom(7), { ratio: 2 }).map((line) => ({
    ...line,
    effort: "high",
    compare_with: "medium",
  }));
  expect((await summarise(lines)).opening[1]).toContain('set maxEffort to "medium"');
});

test("--agent narrows the comparison, and an undo still counts against the turn that it undid", async () => {
  const lines = [
    drawn("a.1", "routed", { agent: "build" }),
    drawn("a.1", "routed", { agent: "explore", session: "child", parent_session: "ses_a" }),
    drawn("a.2", "fixed", { agent: "plan" }),
    drawn("a.3", "fixed", { agent: "build", trigger: "prompt", lineage_status: "branched" }),
  ];
  expect((await summarise(lines, "--agent", "build")).comparison).toMatchObject({
    turns: { routed: 1, fixed: 1 },
    inputTokens: { total: { routed: 20_000, fixed: 10_000 } },
    outputTokens: { ratio: expect.closeTo(2, 9) },
    interruptedOrUndone: { routed: 0, fixed: 0 },
  });
  expect((await summarise(lines, "--agent", "plan")).comparison).toMatchObject({
    turns: { routed: 0, fixed: 1 },
    interruptedOrUndone: { fixed: 1 },
  });
});

test("sums each turn with its subagents, and compares geometric means beside the totals", async () => {
  const seconds = (n) => ({ duration_ms: 1000 * n });
  const lines = [
    drawn("a.1", "routed", seconds(0.5)),
    drawn("b.1", "fixed", seconds(4)),
    drawn("a.1", "routed", { ...seconds(0.5), session: "child", parent_session: "ses_a" }),
    drawn("a.2", "routed", { ...seconds(100), session: null, turn_id: null }),
    drawn("b.2", "fixed", seconds(100)),
    { kind: "side" },
  ];
  const summary = await summarise(lines);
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
  expect(await textOf(lines, "--full")).toMatch(
    /^There is no detectable difference yet[\s\S]*cannot see the quality/,
  );
});

test("leaves out steered turns whole, and turns compared with an earlier effort, and says so", async () => {
  const lines = [
    drawn("a.1", "routed", { ts: at(1) }),
    drawn("a.1", null, { ts: at(2) }),
    drawn("a.2", null, { ts: at(3) }),
    drawn("a.2", "fixed", { ts: at(4) }),
    drawn("a.3", "fixed", { ts: at(5) }),
    drawn("b.1", "routed", { compare_with: "medium" }),
  ];
  const summary = await summarise(lines);
  expect(summary.comparison).toMatchObject({
    effort: "high",
    turns: { routed: 0, fixed: 1 },
    steered: 2,
    otherEfforts: { medium: 1 },
    steps: { ratio: null, total: { routed: null, fixed: 1 } },
  });
  expect(await textOf(lines, "--full")).toMatch(
    /2 turns held by a variant.*1 earlier turn compared with medium/s,
  );
});

test.each([
  [{ source: "pinned" }, "1 turn held by a variant"],
  [{ reason: "updates_stripped" }, "1 turn whose upstream took no updates."],
  [{ reason: "saving_quota" }, "1 turn under saveQuotaAt."],
])("if no turn can be compared, names the cause and asks for no more turns: %j", async (step, cause) => {
  const text = await textOf([drawn("a.1", null, step)]);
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
  const { comparison, opening } = await summarise(
    Array.from({ length: 90 }, (_, n) =>
      drawn(`${n % 7}.${n}`, n % 3 ? "routed" : "fixed", { model: "mystery" }),
    ),
  );
  expect(comparison).toMatchObject({ cost: { ratio: null }, partlyPriced: { routed: 60, fixed: 30 } });
  expect(opening[0]).toBe(
    "There is no detectable difference yet in time between routed turns and those at high, over 90 turns.",
  );
});
