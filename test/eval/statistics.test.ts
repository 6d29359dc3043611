import { expect, test } from "vitest";
import { criticalT, pairedDifference } from "../../src/commands/eval/statistics.ts";

test.each([
  [1, 12.706],
  [2, 4.303],
  [3, 3.182],
  [4, 2.776],
  [9, 2.262],
  [30, 2.042],
  [499, 1.965],
])("t for %i degrees of freedom is the tabled %f", (df, tabled) =>
  expect(criticalT(df)).toBeCloseTo(tabled, 3),
);

test("gives the known interval for Student's sleep data", () => {
  expect(pairedDifference([1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4])).toMatchObject({
    verdict: "higher",
    interval: [expect.closeTo(0.7001, 3), expect.closeTo(2.4599, 3)],
  });
});

test.each([
  [[], "too few tasks"],
  [[5], "too few tasks"],
  [[-3, 1, 4], "no detectable difference"],
  [[-10, -11, -12], "lower"],
  [[1, 1], "no detectable difference"],
  [Array(6).fill(1), "higher"],
  [Array(9).fill(0.1 + 0.2 - 0.3), "no detectable difference"],
])("differences of %j are: %s", (differences, verdict) => {
  expect(pairedDifference(differences).verdict).toBe(verdict);
});
