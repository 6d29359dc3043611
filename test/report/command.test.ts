import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import { ROOT } from "../hosts/programs.ts";
import { developer, request, toolRound, user } from "../support/items.ts";
import { scratch } from "../support/scratch.ts";
import { cli, served } from "../support/serve.ts";
import { jsonLines, record } from "./demo-log.ts";
import { at } from "./summarise.ts";

const log = (...changes) => jsonLines(changes.map(record));

function folder(files) {
  const cwd = scratch();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  return cwd;
}

const report = (cwd, args, env = undefined) => cli(["report", ...args], { cwd, env }).exited();

test("reads a log with its rotated files, none twice, past damaged lines", async () => {
  const cwd = folder({
    "d.jsonl": `\ufeff${log({}).trim()}\r\n\r\n{"v":1,"ts\r\n${log({ effort: "low" })}`,
    "d.jsonl.1800000000000-7": log({}),
    "d.jsonl.bak": log({}),
  });
  const { code, stdout, stderr } = await report(cwd, [
    "d.jsonl",
    "./d.jsonl.1800000000000-7",
    join(cwd, "d.jsonl"),
    "--json",
  ]);
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    requests: 3,
    efforts: { high: 2, low: 1 },
    lines: { damaged: 1 },
  });
  expect(stderr).toContain("1 damaged line");
});

test("finds the plugin's log though its key is unset in this shell, and says how", async () => {
  const options = { jevApiKey: "{env:JEV_API_KEY}", classifier: "jev", stateDir: "~/state" };
  const cwd = folder({
    ".config/opencode/opencode.json": JSON.stringify({ plugin: [[ROOT, options]] }),
    "state/decisions.jsonl": log({}, {}),
  });
  const { stdout, stderr } = await report(cwd, []);
  expect(stderr).toMatch(/Settings from .*opencode\.json.*\nReading .*state.decisions\.jsonl/);
  expect(stdout).toMatch(/Requests +2\n/);
});

test("filters by time and session, and accounts for what it left out", async () => {
  const cwd = folder({ log: log({}, { session: "ses_b" }, { ts: "2026-12-01T00:00:00Z" }, { ts: null }) });
  const { stdout } = await report(cwd, ["log", "--since", "2026-12-25", "--session", "ses_a", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ requests: 1, lines: { read: 4, filtered: 2, undated: 1 } });
});

test("text in the log cannot drive the terminal or pass for a line of the report", async () => {
  const cwd = folder({ log: log({ model: "a\u001b[2J\u009b\nRequests 9" }) });
  expect((await report(cwd, ["log"], { NO_COLOR: "1" })).stdout).not.toMatch(/[^\P{Cc}\n]|^Requests 9/mu);
  expect((await report(cwd, ["log", "--json"])).stdout).not.toMatch(/[^\P{Cc}\n]/u);
});

test.each([
  [["absent.jsonl"], {}, "There is no log at absent.jsonl"],
  [["."], {}, ". is a folder"],
  [[], {}, "The plugin writes it at its first request"],
  [[], { JEV_DECISIONS_LOG_PATH: "false" }, "The log is turned off"],
  [["log", "--since", "soon"], {}, "--since must be"],
  [["log", "--html", "./log"], {}, "--html would write over the log"],
  [["log", "--html", "absent/page.html"], {}, "Cannot write absent/page.html"],
])("refuses %j %j with a reason", async (args, env, message) => {
  const cwd = folder({ log: log({}) });
  expect(await report(cwd, args, env)).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
  expect(readFileSync(join(cwd, "log"), "utf8")).toBe(log({}));
});

test("reads what the real proxy logs", async () => {
  const proxy = await served();
  const opening = [developer, user("go")];
  for (const input of [opening, [...opening, ...toolRound(1)]])
    await proxy.post(request(input), { headers: { "x-jev-session-id": "ses_real" } });
  await vi.waitFor(() => expect(proxy.decisions()).toHaveLength(2));
  const { stdout } = await report(folder({ log: proxy.process.stdout }), [
    "log",
    "--session",
    "ses_real",
    "--json",
  ]);
  expect(JSON.parse(stdout)).toMatchObject({
    efforts: { high: 1, low: 1 },
    total: { requests: 2, withoutUsage: 0, withoutPrice: 0 },
    cache: { afterChange: { steps: 1, misses: 0 } },
  });
});

test("merges the logs of replicas, which each hold a part of one conversation", async () => {
  // Taken a file at a time, the second file's steps would have no step before them.
  const steps = Array.from({ length: 3000 }, (_, n) => ({
    ts: at(n),
    cached_input_tokens: n === 1 ? 0 : 9000,
  }));
  const replica = (which) => log(...steps.filter((_, n) => n % 2 === which));
  const { stdout } = await report(folder({ a: replica(0), b: replica(1) }), ["a", "b", "--json"]);
  expect(JSON.parse(stdout).cache).toMatchObject({ misses: { count: 1 }, notCompared: 1 });
});
