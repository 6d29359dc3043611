import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_LINE, readLines } from "../../src/log/reader.ts";
import { decisionRecord } from "../../src/log/record.ts";
import { record } from "./demo-log.ts";
import { logOf, runReport } from "./run-report.ts";

const QUICK = { seed: 20270102, numRuns: 200 };

async function read(chunks) {
  const lines = [];
  await readLines(chunks, (line) => lines.push(line));
  return lines;
}

test("the sample record is one that the router could write", () => {
  expect(record()).toMatchObject(decisionRecord.parse(record()));
});

test("records come back in order, whatever the chunks, line ends and damage around them", async () => {
  const valid = fc
    .record({ session: fc.string({ unit: "binary", minLength: 1 }), input_tokens: fc.nat() })
    .map((fields) => ({ text: JSON.stringify(record(fields)), expected: fields }));
  const truncated = fc
    .tuple(valid, fc.integer({ min: 1, max: 400 }))
    .map(([{ text }, end]) => ({ text: text.slice(0, end), expected: "damaged" }));
  const odd = fc.constantFrom(
    { text: " " },
    { text: "" },
    { text: "null", expected: "damaged" },
    { text: "{no}", expected: "damaged" },
    { text: '{"event":"listening"}', expected: "other" },
  );
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.oneof(valid, truncated, odd)),
      fc.constantFrom("\n", "\r\n", "\r"),
      fc.constantFrom("", "\ufeff"),
      fc.integer({ min: 1, max: 2000 }),
      async (lines, end, mark, size) => {
        const text = mark + lines.map((line) => line.text).join(end);
        const chunks = Array.from({ length: Math.ceil(text.length / size) }, (_, n) =>
          text.slice(n * size, (n + 1) * size),
        );
        expect(await read(chunks)).toMatchObject(lines.flatMap(({ expected }) => expected ?? []));
      },
    ),
    QUICK,
  );
});

test("any value in any field still gives a report with no broken figure", async () => {
  const names = Object.keys(decisionRecord.shape).filter((name) => name !== "event");
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 1 }),
    fc.constantFrom(
      undefined,
      0,
      -1,
      5e-324,
      1e308,
      "__proto__",
      "predicted",
      "shadow",
      "unroutable",
      "constructor",
    ),
    fc.array(
      fc.record({ window_minutes: fc.jsonValue(), used_percent: fc.double(), resets_at: fc.jsonValue() }),
    ),
  );
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.dictionary(fc.constantFrom(...names), value), { maxLength: 30, size: "max" }),
      async (changes) => {
        const drawn = (n) => ({
          arm: n % 2 ? "routed" : "fixed",
          compare_with: "high",
          compared_turn: `${n % 3}.${n}`,
        });
        const log = logOf(changes.map((each, n) => ({ ...drawn(n), ...each })));
        const { stdout } = await runReport(log, "--full", "--html", `${log}.html`);
        expect(stdout + readFileSync(`${log}.html`, "utf8")).not.toMatch(/NaN|Infinity|∞|undefined|function/);
        expect(JSON.parse((await runReport(log, "--json")).stdout).requests).toBe(changes.length);
      },
    ),
    { ...QUICK, numRuns: 60 },
  );
});

test("a line past the limit is one damaged line, and the next is read", async () => {
  const endless = Array(50).fill("x".repeat(MAX_LINE));
  const lines = await read([
    '{"event":"JevDecision","model":"',
    ...endless,
    `"}\n${JSON.stringify(record())}`,
  ]);
  expect(lines).toMatchObject(["damaged", { effort: "high" }]);
});

test("a field that is missing or of the wrong type is unknown, and costs no record", async () => {
  const line = JSON.stringify(record({ ts: "soon", input_tokens: "9", model: 6, later: {} }));
  expect(await read([line])).toMatchObject([
    { event: "JevDecision", time: null, input_tokens: null, model: null, effort: "high" },
  ]);
});
