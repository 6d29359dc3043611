import { spawnSync } from "node:child_process";
import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { readArms } from "../../src/commands/eval/arms.ts";
import { schedule } from "../../src/commands/eval/plan.ts";
import { renderText } from "../../src/commands/eval/render-text.ts";
import { openResults } from "../../src/commands/eval/results-file.ts";
import { runProcess } from "../../src/commands/eval/run-process.ts";
import { summarize } from "../../src/commands/eval/summary.ts";
import { scratch } from "../support/scratch.ts";

test("arms take turns at going first", () => {
  const order = schedule([{}, {}], readArms("low, High,low"), 2).map(({ arm }) => arm.name);
  expect(order.join(" ")).toBe("low high low-2 high low-2 low high low-2 low low-2 low high");
  expect(() => readArms("low")).toThrow(/at least two/);
  expect(() => readArms("low,constructor")).toThrow(/no arm "constructor"/);
});

test("the time limit ends a command that ignores it, and a child in another process group", async () => {
  const script = `process.on("SIGTERM", () => {});
    const child = require("node:child_process").spawn("sleep", ["60"], { detached: true });
    console.log(String(child.pid));
    setInterval(() => {}, 1000);`;
  const command = { program: process.execPath, args: ["-e", script], env: { PATH: process.env.PATH } };
  const { timedOut, output } = await runProcess(command, scratch(), 3, new AbortController().signal);
  expect(timedOut).toBe(true);
  expect(output).toMatch(/^\d+\n$/);
  const state = () => spawnSync("ps", ["-o", "stat=", "-p", output.trim()], { encoding: "utf8" }).stdout;
  await vi.waitFor(() => expect(state().trim()).toMatch(/^(?:Z.*)?$/));
});

test("results survive a torn line, and refuse another run or another file", () => {
  const path = join(scratch(), "results.jsonl");
  for (const dollars of [1, 2]) {
    const results = openResults(path, { model: "a" });
    results.begin();
    results.add({ event: "spent", dollars });
    appendFileSync(path, '{"event":"att');
  }
  expect(openResults(path, { model: "a" }).spent()).toBe(3);
  expect(() => openResults(path, { model: "b" })).toThrow(/differs in its model/);
  writeFileSync(path, "My notes\n");
  expect(() => openResults(path, { model: "a" })).toThrow(/holds something else/);
});

test("pairs task means, and counts missing usage and fallbacks without taking them for zero", () => {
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
  expect(renderText(summary)).toMatch(/Steps +\+0\.0 .* no detectable difference/);
});
