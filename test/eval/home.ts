import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { evalCommand } from "../../src/commands/eval/command.ts";
import { fakeOpenCode } from "../fakes/opencode.ts";
import { jsonLines, record } from "../report/demo-log.ts";
import { inProcess } from "../support/in-process.ts";
import { readLog } from "../support/log.ts";
import { closing, scratch } from "../support/scratch.ts";

/** Writes `files` under `root`. "-> x" is a link, in which `~` is `root`, and an object is saved as JSON. */
export function writeFiles(root, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(root, name);
    const text = typeof content === "string" ? content : JSON.stringify(content);
    mkdirSync(dirname(path), { recursive: true });
    if (text.startsWith("-> ")) symlinkSync(text.slice(3).replace("~", root), path);
    else writeFileSync(path, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
  return root;
}

export const folderWith = (files) => writeFiles(realpathSync(scratch()), files);

/** An OpenCode whose `run` notes its configuration, logs the steps at the arm's effort, and then runs $AGENT. */
const OPENCODE = String.raw`#!/bin/sh
[ "$1" = --version ] && echo 1.19.5
[ "$1" = serve ] && echo "listening on $SERVER" && exec cat
[ "$1" = run ] || exit 0
printf '%s\n' "$OPENCODE_CONFIG_CONTENT" >> ~/starts
option() { expr "$OPENCODE_CONFIG_CONTENT" : ".*\"$1\":\"\([^\"]*\)\""; }
LOG=$(option decisionsLogPath) EFFORT=$(option maxEffort)
mkdir -p "$(dirname "$LOG")"
sed "s/EFFORT/$EFFORT/" ~/steps >> "$LOG"
eval "$AGENT"`;

export const TASK = { prompt: "Fix it.", folder: "files", check: "true" };

/** A user's home with one task and a stand-in for OpenCode. */
export function home(files = {}, task = {}) {
  const root = folderWith({
    "repo/.git": "",
    "repo/app/a": "",
    "tasks/one/task.json": { ...TASK, ...task },
    "tasks/one/files/a": "",
    ...files,
  });
  const cwd = join(root, "repo/app");
  const results = join(cwd, "eval-results.jsonl");
  const usual = ["--opencode", join(root, "stand-in"), "--arms", "high,routed", "--repeats", "1"];
  mkdirSync(join(root, "tmp"));

  async function prepare(flags, { steps = [{}], ...variables } = {}) {
    const SERVER = closing(await fakeOpenCode(root)).url;
    const logged = jsonLines(steps.map((step) => record({ effort: "EFFORT", ...step })));
    writeFiles(root, { "stand-in": OPENCODE, steps: logged });
    const env = { HOME: root, TMPDIR: join(root, "tmp"), PATH: "/usr/bin:/bin", SERVER, ...variables };
    return { args: [join(root, "tasks"), ...usual, ...flags], cwd, env };
  }

  async function evaluate(flags = [], variables = {}) {
    const { args, ...options } = await prepare(flags, variables);
    return inProcess(evalCommand, args, options);
  }

  async function run(flags = [], variables = {}) {
    const ended = await evaluate(["--yes", "--json", ...flags], variables);
    return { ...ended, report: ended.stdout && JSON.parse(ended.stdout) };
  }

  /** The plugin's options at each start of OpenCode. */
  const starts = () => readLog(join(root, "starts")).map(({ plugin }) => plugin.at(-1)[1]);
  return { root, results, prepare, evaluate, run, starts };
}
