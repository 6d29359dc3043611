import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";

const quota = (used_percent) => [{ window_minutes: 300, used_percent, resets_at: null }];
let count = 0;
const step = (more) =>
  `${JSON.stringify({
    ts: new Date(1.8e12 + ++count).toISOString(),
    event: "JevDecision",
    request_id: `${count}`,
    kind: "step",
    effort: "low",
    own_effort: "medium",
    source: "jev",
    confidence: 0.82,
    trigger: "read",
    ...more,
  })}\r\n`;

const LOG =
  step({ session: "one", lineage_status: "new", quota: quota(36) }) +
  step({ session: "one", quota: quota(42) }) +
  step({ session: "two", parent_session: "one", effort: "max\u001b[2J", source: "pinned" }) +
  step({ session: "one", kind: "side" }) +
  '{"event":"JevDecision","session":"one","ki';
const OF_ONE =
  "jev: low · after a read · jev 82% · your own: medium · 5-hour limit: 42% used, 36% when this conversation began\n";

function withLog(text = LOG, name = "decisions.jsonl") {
  const folder = scratch();
  writeFileSync(join(folder, name), text);
  return { folder, env: { JEV_STATE_DIR: folder } };
}
const printed = async (args, options) => (await cli(["status", ...args], options).exited()).stdout;

test("status gives the latest step, of any conversation or of the one named by a flag or by Claude Code", async () => {
  const { env } = withLog();
  const lines = await Promise.all([
    printed([], { env }),
    printed(["--session", "one"], { env }),
    printed([], { env, input: '{"session_id":"one"}' }),
    printed(["--session", "three"], { env }),
  ]);
  expect(lines).toEqual([
    "jev: max\ufffd[2J · as you typed or set it · your own: medium\n",
    OF_ONE,
    OF_ONE,
    "jev: no step yet\n",
  ]);
});

test("status finds a log that has just been rotated, in the folder that OpenCode's configuration names", async () => {
  const { folder } = withLog(LOG, "decisions.jsonl.1800000000000-1");
  const cwd = scratch();
  mkdirSync(join(cwd, ".git"));
  writeFileSync(
    join(cwd, "opencode.json"),
    JSON.stringify({ plugin: [["opencode-jev-router", { stateDir: folder }]] }),
  );
  expect(await printed(["--session", "one"], { cwd })).toBe(OF_ONE);
});

test("status --watch prints each new step", async () => {
  const { folder, env } = withLog(step());
  const watching = cli(["status", "--watch"], { env });
  await watching.printed(/jev: low/);
  appendFileSync(join(folder, "decisions.jsonl"), step({ effort: "high" }));
  await watching.printed(/jev: low.*\n\d\d:\d\d:\d\d jev: high/);
});
