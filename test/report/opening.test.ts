import { expect, test } from "vitest";
import { summarise, times } from "./run-report.ts";

const medium = { own_effort: "medium", effort: "medium", previous_effort: null };
const ran = (effort, more = {}) => ({ ...medium, effort, ...more });
const MIXED = [...times(14, ran("low")), ...times(8, ran("high")), ...times(4, medium)];
const TOOL_STEP = { ...medium, source: "held", reason: "tool_loop", verdict: null };

const openingOf = async (lines) => (await summarise(lines)).opening;
const quota = (used_percent, resets_at = "2099-01-01T00:00:00Z") => ({
  ...medium,
  quota: [{ window_minutes: 300, used_percent, resets_at }],
});

test("without a comparison, it says how the steps stood to the own effort, and claims no saving", async () => {
  expect(await openingOf([...MIXED, ran("low", { kind: "side" })])).toEqual([
    "Of 26 steps, the router sent 14 below your medium, 8 above, 4 at it.",
    'To learn whether routing pays, set compareWith to "medium".',
  ]);
});

test("a few steps are no ground for advice", async () => {
  expect(await openingOf(times(5, ran("high")))).toHaveLength(1);
});

test("says so when the log is empty, or a filter leaves nothing", async () => {
  expect(await openingOf([])).toEqual(["The log holds no step."]);
  expect((await summarise([{}], "--agent", "biuld")).opening).toEqual(["No step matches."]);
});

test.each([
  [{ source: "pinned" }, "a typed effort", "clear the variant"],
  [{ source: "shadow" }, "shadow is on", "remove shadow"],
  [{ kind: "unroutable", source: null, reason: "unsupported_model" }, "the model takes no", "GPT-6"],
  [{ kind: "unroutable", source: null, reason: "unknown_effort" }, "(unknown_effort)", "doctor"],
  [{ source: "held", reason: "updates_unsupported" }, "the upstream takes no", "doctor"],
  [{ reason: "updates_stripped" }, "a gateway drops", "gateway"],
])("if every prompt is logged with %j, it says why nothing was routed", async (step, why, advice) => {
  const [first, second] = await openingOf([{ ...medium, ...step }, ...times(9, TOOL_STEP)]);
  expect(first).toMatch(/^Nothing was routed, because/);
  expect([first, second]).toEqual([expect.stringContaining(why), expect.stringContaining(advice)]);
});

test.each([
  ["most steps run above the own effort", times(30, ran("high")), 'set maxEffort to "medium"'],
  [
    "most of Claude's prompts do, however many tool steps follow the others",
    [...times(30, ran("high")), ...times(90, TOOL_STEP)],
    'set maxEffort to "medium"',
  ],
  ["the user works at max", times(30, ran("max", { own_effort: "max" })), 'try maxEffort "high"'],
  ["max is already capped", times(30, ran("high", { own_effort: "max" })), "compareWith"],
  [
    "max is on a small model",
    times(30, ran("max", { own_effort: "max", model: "gpt-6-luna" })),
    "compareWith",
  ],
  [
    "the high steps were typed",
    [...MIXED, ...MIXED, ...times(15, ran("max", { source: "pinned" }))],
    "compareWith",
  ],
  ["the rules change nothing", times(30, { ...medium, source: "rules" }), "JEV_API_KEY"],
  ["the user has taken the advice", [...times(900, ran("high")), ...times(300, medium)], "compareWith"],
  ["a full window has since reset", [...MIXED, quota(95, "2020-01-01T00:00:00Z")], "compareWith"],
  ["a window has room", [...MIXED, quota(79)], "compareWith"],
])("when %s, there is one piece of advice and no warning", async (_, lines, advice) => {
  expect((await openingOf(lines)).slice(1)).toEqual([expect.stringContaining(advice)]);
});

const failing = (more) => times(10, { ...medium, source: "fallback", verdict: null, ...more });
const missing = times(6, ran("low", { previous_effort: "high", cached_input_tokens: 0 }));

test.each([
  [
    "10 of the last 36 steps that asked it: jev_timeout",
    "jevTimeoutMs",
    failing({ fallback: "jev_timeout" }),
  ],
  [
    "jev_error (auth)",
    "doctor",
    [
      ...failing({ fallback: "jev_circuit_open" }),
      ...failing({ fallback: "jev_error", jev_error_category: "auth" }).slice(7),
    ],
  ],
  ["20 of the last 46 steps went unrouted", "gateway", times(20, { ...medium, reason: "updates_stripped" })],
  ["near its 5-hour limit: 91% used", "set saveQuotaAt to 80", [quota(91)]],
  ["67% of steps missed the cache, against 0%", "cache-check", [...missing, quota(91)]],
])("warns %j, and advises %j", async (warning, advice, lines) => {
  expect((await openingOf([...MIXED, ...lines])).slice(1)).toEqual([
    expect.stringContaining(warning),
    expect.stringContaining(advice),
  ]);
});

test("steps that save quota count as routed, and saveQuotaAt is not advised again", async () => {
  const saving = { ...quota(91), effort: "low", source: "pinned", reason: "saving_quota" };
  expect(await openingOf(times(5, saving))).toEqual([
    "Of 5 steps, the router sent 5 below your medium, 0 above, 0 at it.",
    "Your ChatGPT subscription is near its 5-hour limit: 91% used.",
  ]);
});
