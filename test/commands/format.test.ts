import { expect, test } from "vitest";
import { compact, counted, dollars, duration, percent, tableLines } from "../../src/format.ts";

test("a small cost never reads as free", () => {
  expect([0, 0.00001, 0.0123, 0.5, 1234.5].map(dollars).join(" ")).toBe(
    "$0.00 <$0.0001 $0.0123 $0.50 $1,234.50",
  );
});

test("a duration takes the unit that suits it", () => {
  expect([0, 0.254, 340.4, 12_500, 180_000, 9_000_000].map(duration).join(", ")).toBe(
    "0 ms, 0.25 ms, 340 ms, 12.5 s, 3.0 min, 2.5 h",
  );
});

test("shares and counts", () => {
  expect([
    percent(0.256),
    percent(0.256, 1),
    compact(12_345),
    counted(1, "step"),
    counted(1200, "step"),
  ]).toEqual(["26%", "25.6%", "12.3K", "1 step", "1,200 steps"]);
});

test("an unknown figure is a dash", () => {
  expect([dollars(null), duration(null), compact(null), percent(null), percent(0 / 0)].join("")).toBe(
    "–––––",
  );
});

test("a table aligns its columns, also where a row is short", () => {
  const rows = [["a"], ["long", "1", "x"], ["b", "100", "yy"]];
  expect(tableLines(rows, "left")).toEqual(["a", "long  1    x", "b     100  yy"]);
  expect(tableLines(rows, "right")).toEqual(["a", "long    1   x", "b     100  yy"]);
});
