import { appendFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { followLog } from "../../src/commands/eval/follow-log.ts";
import { addUsage, emptyUsage } from "../../src/commands/eval/usage.ts";
import { readLines } from "../../src/log/reader.ts";
import { jsonLines, record } from "../report/demo-log.ts";
import { closing, scratch } from "../support/scratch.ts";

async function usageOf(...changes) {
  const usage = emptyUsage();
  await readLines([jsonLines(changes.map(record))], (entry) => addUsage(usage, entry));
  return usage;
}

test("following a log visits each line once, when it is complete, also across a rotation", () => {
  const path = join(scratch(), "log");
  const sessions = [];
  const log = closing(followLog(path, (line) => sessions.push(line.session)));
  const line = (session) => Buffer.from(jsonLines([record({ session })]));
  log.readNewLines();

  const split = line("é");
  const withinCharacter = split.indexOf("é") + 1;
  appendFileSync(path, Buffer.concat([line("a"), split.subarray(0, withinCharacter)]));
  log.readNewLines();
  log.readNewLines();
  expect(sessions).toEqual(["a"]);

  appendFileSync(path, split.subarray(withinCharacter));
  renameSync(path, `${path}.1800000000000-7`);
  appendFileSync(path, line("c"));
  log.readNewLines();
  expect(sessions).toEqual(["a", "é", "c"]);
});

test("counts answered steps, every request's tokens, and Auto's fallbacks", async () => {
  const usage = await usageOf(
    {},
    { kind: "side" },
    { outcome: "cancelled", input_tokens: null, output_tokens: null },
    { event: "JevModelDecision", fallback: "jev_timeout" },
  );
  expect(usage).toEqual({
    steps: 1,
    input_tokens: 20_000,
    output_tokens: 2000,
    cost: expect.closeTo(0.138, 6),
    missing_usage: true,
    fallbacks: 1,
  });
});

test("input with no cached count is priced in full, so that it counts against the cap", async () => {
  expect((await usageOf({ cached_input_tokens: null })).cost).toBeCloseTo(0.15, 6);
});

test("a one-hour cache write counts at twice the input price", async () => {
  const written = { cached_input_tokens: 0, cache_write_tokens: 10_000, cache_write_long_tokens: 10_000 };
  const { cost } = await usageOf({ model: "claude-opus-5-5", ...written, output_tokens: 0 });
  expect(cost).toBeCloseTo(0.08, 6);
});
