import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { MAX_ENTRIES } from "../../src/commands/report/read-logs.ts";
import { ROOT } from "../hosts/programs.ts";
import { scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";
import { jsonLines, record, writeDemoLog } from "./demo-log.ts";
import { at, logOf, runReport, summarise, textOf } from "./run-report.ts";

const log = (...changes) => jsonLines(changes.map(record));

/** Makes a folder with these files the working folder and the home. */
function enterFolder(files, env = {}) {
  const [cwd, before] = [scratch(), process.cwd()];
  process.chdir(cwd);
  const variables = { HOME: cwd, XDG_CONFIG_HOME: undefined, XDG_STATE_HOME: undefined, ...env };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => {
    process.chdir(before);
    vi.unstubAllEnvs();
  });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  return cwd;
}

test("reads a log with its rotated files, none twice, past damaged lines", async () => {
  const cwd = enterFolder({
    "d.jsonl": `\ufeff${log({}).trim()}\r\n\r\n{"v":1,"ts\r\n${log({ effort: "low" })}`,
    "d.jsonl.1800000000000-7": log({}),
    "d.jsonl.bak": log({}),
  });
  const { stdout, stderr } = await runReport(
    "d.jsonl",
    "./d.jsonl.1800000000000-7",
    join(cwd, "d.jsonl"),
    "--json",
  );
  expect(JSON.parse(stdout)).toMatchObject({
    requests: 3,
    efforts: { high: 2, low: 1 },
    lines: { damaged: 1 },
  });
  expect(stderr).toContain("1 damaged line");
});

test("the installed command finds the plugin's log though its key is unset in this shell, and says how", async () => {
  const options = { jevApiKey: "{env:JEV_API_KEY}", classifier: "jev", stateDir: "~/state" };
  const cwd = enterFolder({
    ".config/opencode/opencode.json": JSON.stringify({ plugin: [[ROOT, options]] }),
    "state/decisions.jsonl": log({}, {}),
  });
  const { stdout, stderr } = await cli(["report"], { cwd }).exited();
  expect(stderr).toMatch(/Settings from .*opencode\.json.*\nReading .*state.decisions\.jsonl/);
  expect(stdout).toMatch(/Requests .*\n2 /);
});

test("filters by time and session, and accounts for what it left out", async () => {
  const lines = [{}, { session: "ses_b" }, { ts: "2026-12-01T00:00:00Z" }, { ts: null }];
  expect(await summarise(lines, "--since", "2026-12-25", "--session", "ses_a")).toMatchObject({
    requests: 1,
    lines: { read: 4, filtered: 2, undated: 1 },
  });
});

test("text in the log cannot drive the terminal or pass for a line of the report", async () => {
  const text = "a\u001b[2J\u009b\nRequests 9";
  const path = logOf([{ model: text, kind: "unroutable", reason: text, session: text }]);
  vi.stubEnv("NO_COLOR", "1");
  onTestFinished(() => vi.unstubAllEnvs());
  expect((await runReport(path, "--full")).stdout).not.toMatch(/[^\P{Cc}\n]|^Requests 9/mu);
  expect((await runReport(path, "--json")).stdout).not.toMatch(/[^\P{Cc}\n]/u);
});

test.each([
  [["absent.jsonl"], {}, "There is no log at absent.jsonl"],
  [["."], {}, ". is a folder"],
  [[], {}, "The plugin writes it at its first request"],
  [[], { JEV_DECISIONS_LOG_PATH: "false" }, "The log is turned off"],
  [["log", "--since", "soon"], {}, "--since must be"],
  [["log", "--agent", " "], {}, "--agent needs a value"],
  [["log", "--html", "./log"], {}, "--html would write over the log"],
  [["log", "--html", "absent/page.html"], {}, "Cannot write absent/page.html"],
])("refuses %j %j with a reason", async (args, env, message) => {
  const cwd = enterFolder({ log: log({}) }, env);
  await expect(runReport(...args)).rejects.toThrow(message);
  expect(readFileSync(join(cwd, "log"), "utf8")).toBe(log({}));
});

test("refuses more requests than rotation could keep, and --since then gives a report", async () => {
  const old = `${JSON.stringify({ event: "JevDecision", ts: at(0) })}\n`;
  const path = logOf(old.repeat(MAX_ENTRIES) + log({ ts: at(2) }));
  await expect(runReport(path)).rejects.toThrow(/600,000 requests.*--since/);
  expect(JSON.parse((await runReport(path, "--since", at(1), "--json")).stdout).requests).toBe(1);
});

test("with all that a log can hold, the text fits 45 lines of 100 columns, and --full has the rest", async () => {
  const quota = [300, 10_080].map((window_minutes) => ({
    window_minutes,
    used_percent: 90,
    resets_at: "2099-01-01T00:00:00Z",
  }));
  const last = { ts: "2028-01-01T00:00:00Z", model: "claude-opus-5-5", quota };
  const lines =
    readFileSync(writeDemoLog(join(scratch(), "log"), 1200, { compareWith: "high" }), "utf8") +
    log(
      ...["none", "xhigh", "max", null].map((effort) => ({ ...last, effort })),
      { model: "mystery", compare_with: "high", compared_turn: "a.1" },
      { input_tokens: null },
    );
  const text = await textOf(`${lines}damaged\n`);
  const rows = text
    .trimEnd()
    .split("\n")
    .map((line) => Math.ceil(line.length / 100) || 1);
  expect(rows.reduce((sum, each) => sum + each)).toBeLessThanOrEqual(45);
  expect(text).not.toContain("Cache misses");
  expect(await textOf(lines, "--full")).toContain("Cache misses");
});

test("merges the logs of replicas, which each hold a part of one conversation", async () => {
  // Taken a file at a time, the second file's steps would have no step before them.
  const steps = Array.from({ length: 30 }, (_, n) => ({
    ts: at(n),
    cached_input_tokens: n === 1 ? 0 : 9000,
  }));
  const replica = (which) => log(...steps.filter((_, n) => n % 2 === which));
  const { stdout } = await runReport(logOf(replica(0)), logOf(replica(1)), "--json");
  expect(JSON.parse(stdout).cache).toMatchObject({ misses: { count: 1 }, notCompared: 1 });
});
