import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  addCluster,
  addValue,
  clusteredDifference,
  criticalT,
  emptyCluster,
  emptyClusterTotals,
  mean,
  pairedDifference,
  sampleSizeToDetect,
} from "../../src/commands/shared/statistics.ts";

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

/** `clusters` holds, for each cluster, its values in the first group and in the second. */
function differenceOf(clusters) {
  const totals = emptyClusterTotals();
  for (const groups of clusters) {
    const cluster = emptyCluster();
    for (const [group, values] of groups.entries())
      for (const value of values) addValue(cluster[group], value);
    addCluster(totals, cluster);
  }
  return clusteredDifference(totals);
}

test("the running totals give the standard error that the values themselves give", async () => {
  const values = fc.array(fc.integer({ min: -50, max: 50 }), { minLength: 3 });
  const sum = (all) => all.reduce((total, each) => total + each, 0);
  await fc.assert(
    fc.property(fc.array(fc.tuple(values, values), { minLength: 2 }), (clusters) => {
      const groups = [0, 1].map((group) => clusters.flatMap((cluster) => cluster[group]));
      const move = (part, all) => sum(part.map((value) => value - mean(all))) / all.length;
      const squares = clusters.map(
        ([first, second]) => (move(first, groups[0]) - move(second, groups[1])) ** 2,
      );
      const clustered = (sum(squares) * clusters.length) / (clusters.length - 1);
      const independent = sum(
        groups.map((all) => mean(all.map((value) => (value - mean(all)) ** 2)) / (all.length - 1)),
      );
      const margin = criticalT(clusters.length - 1) * Math.sqrt(Math.max(clustered, independent));
      const centre = mean(groups[0]) - mean(groups[1]);
      expect(differenceOf(clusters).interval).toEqual([
        expect.closeTo(centre - margin, 4),
        expect.closeTo(centre + margin, 4),
      ]);
    }),
    { seed: 20270102, numRuns: 100 },
  );
});

test("one cluster, or a group of under five, gives no interval", () => {
  expect(differenceOf([[Array(50).fill(1), Array(50).fill(2)]])).toBeNull();
  expect(differenceOf(Array(4).fill([[1, 1], [2]]))).toBeNull();
});

test("on real costs, 30% takes some 300 turns and 15% some 1,400", () => {
  expect([0.7, 0.85].map((ratio) => sampleSizeToDetect(Math.log(ratio), 1.1))).toEqual([299, 1437]);
});
