import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { execa, execaSync } from "execa";
import { errorLabel } from "../../errors.ts";
import { AUTO_ID } from "../../hosts/opencode/models/names.ts";
import { PROVIDER_ID } from "../../hosts/opencode/names.ts";
import { costOf } from "../../log/cost.ts";
import { rotatedFiles } from "../../log/files.ts";
import { type LogEntry, readLines } from "../../log/reader.ts";
import { readText } from "../../settings/files.ts";
import { addKnown, ranWithoutUpdates } from "../shared/log-figures.ts";
import type { ProcessSpec } from "./opencode.ts";
import { COMMON_OPTIONS, type EvalArm, type EvalPlan, type ScheduledAttempt } from "./plan.ts";
import type { EvalAttempt, EvalFailure, EvalUsage, ResultsFile } from "./results-file.ts";
import { addHiddenFiles, createWorkspace, inTemporaryFolder, NO_GIT_LOCATION } from "./workspace.ts";

/** `output` may hold secrets, so it is never saved. An attempt that was stopped has no outcome. */
type EvalOutcome = { readonly result: EvalAttempt | EvalFailure; readonly output?: string } | undefined;

interface ProcessResult {
  readonly code: number | undefined;
  readonly timedOut: boolean;
  readonly seconds: number;
  /** The end of what it printed. */
  readonly output: string;
}

const LOG_POLL_MS = 200;
const KEPT_CHARS = 8000;
/** Time for OpenCode to write its last log lines. */
const GRACE_MS = 2000;
const DRAIN_MS = 200;
/** A shell's exit codes for a command that it may not run, and one that it cannot find. */
const CANNOT_RUN: readonly unknown[] = [126, 127];

/** One arm's try at one task, in a fresh copy and with fresh router state. */
export function runAttempt(
  plan: EvalPlan,
  { task, arm, repeat }: ScheduledAttempt,
  results: ResultsFile,
  stop: AbortSignal,
): Promise<EvalOutcome> {
  const id = { task: task.name, arm: arm.name, repeat };
  const failed = (error: string, output = ""): EvalOutcome => ({
    result: { event: "error", ...id, error },
    output,
  });

  /** Runs the agent, and records what it spends meanwhile. Returns nothing if the cap ended it. */
  async function runAgent(copy: string, stateDir: string): Promise<[ProcessResult, LogEntry[]] | undefined> {
    const log = join(stateDir, "decisions.jsonl");
    const options = { ...COMMON_OPTIONS, ...arm.options, stateDir, decisionsLogPath: log };
    const model = arm.auto ? { provider: PROVIDER_ID, id: AUTO_ID } : plan.model;
    const capped = new AbortController();
    const command = plan.host.agentProcess(model, options, task.prompt);
    const running = runProcess(command, copy, plan.timeLimit, AbortSignal.any([stop, capped.signal]));
    let recorded = 0;
    try {
      for (;;) {
        const ended = await Promise.race([running, sleep(LOG_POLL_MS)]);
        const entries = await readLog(log);
        const cost = usageOf(entries).cost ?? 0;
        if (cost > recorded) results.add({ event: "spent", dollars: cost - recorded });
        recorded = Math.max(recorded, cost);
        if (ended) return capped.signal.aborted ? undefined : [ended, entries];
        if (results.spent() >= plan.cap) capped.abort();
      }
    } finally {
      // If the spending cannot be recorded, the agent must not go on unwatched.
      capped.abort();
      await running;
    }
  }

  return inTemporaryFolder(async (folder) => {
    const copy = join(folder, "project");
    const shell = (program: string): Promise<ProcessResult> =>
      runProcess({ program }, copy, plan.timeLimit, stop);

    try {
      createWorkspace(task, plan.results, copy);
    } catch (error) {
      return failed("the task's files could not be copied", String(error));
    }
    const setup = task.setup ? await shell(task.setup) : undefined;
    if (setup && setup.code !== 0) return failed("the setup command failed", setup.output);

    const ran = await runAgent(copy, join(folder, "router"));
    if (!ran || stop.aborted) return undefined;
    const [agent, entries] = ran;
    if (!agent.timedOut && agent.code !== 0) return failed("OpenCode failed", agent.output);
    // A fixed effort needs no update, as each request states it.
    if (!arm.fixed && entries.some((entry) => entry.parent_session === null && ranWithoutUpdates(entry)))
      return failed("the upstream takes no effort updates, or removes them");
    if (!entries.some((entry) => ranAsPlanned(entry, arm))) return failed("no step was routed", agent.output);

    try {
      addHiddenFiles(task, plan.results, copy);
    } catch (error) {
      return failed("the hidden files could not be added", String(error));
    }
    const check = await shell(task.check);
    if (!check.timedOut && CANNOT_RUN.includes(check.code))
      return failed("the check command could not run", check.output);
    const solved = check.code === 0 && !check.timedOut;
    const { timedOut: timed_out, seconds } = agent;
    return { result: { event: "attempt", ...id, solved, timed_out, seconds, ...usageOf(entries) } };
  });
}

/** An attempt's log is its own and short, so it is read whole each time. */
async function readLog(path: string): Promise<LogEntry[]> {
  const files = [...(await rotatedFiles(path).catch(() => [])), path];
  const texts = files.map((file) => readText(file));
  const entries: LogEntry[] = [];
  await readLines(texts, (line) => typeof line !== "string" && entries.push(line));
  return entries;
}

function wasAnswered({ outcome }: LogEntry): boolean {
  return outcome === "completed" || outcome === "incomplete";
}

function usageOf(entries: readonly LogEntry[]): EvalUsage {
  const requests = entries.filter(({ event }) => event === "JevDecision");
  const total = (part: (entry: LogEntry) => number | null): number | null =>
    requests.map(part).reduce(addKnown, null);
  return {
    steps: requests.filter((entry) => entry.kind !== "side" && wasAnswered(entry)).length,
    input_tokens: total((entry) => entry.input_tokens),
    output_tokens: total((entry) => entry.output_tokens),
    // A request of unknown cost would escape the cap, so input with no cached count is priced as uncached.
    cost: total((entry) => costOf({ ...entry, cached_input_tokens: entry.cached_input_tokens ?? 0 })),
    missing_usage: requests.some((entry) => entry.input_tokens === null || entry.output_tokens === null),
    fallbacks: entries.filter(({ fallback }) => fallback !== null).length,
  };
}

/** Whether `entry` is a step that ran as the arm prescribes: at its fixed effort, or at one that the router chose. */
function ranAsPlanned(entry: LogEntry, { fixed, auto }: EvalArm): boolean {
  if (entry.kind !== "step" || !wasAnswered(entry)) return false;
  if (fixed) return entry.effort === fixed;
  // Auto's models may each name an effort.
  if (auto) return true;
  return entry.reason !== "update_refused" && !["pinned", "held", "repeat"].includes(entry.source ?? "");
}

/** Runs until the command exits, `limit` seconds pass or `stop` fires, and then ends what it started. */
async function runProcess(
  { program, args, env, input = "" }: ProcessSpec,
  cwd: string,
  limit: number,
  stop: AbortSignal,
): Promise<ProcessResult> {
  const deadline = AbortSignal.timeout(limit * 1000);
  const cancelSignal = AbortSignal.any([stop, deadline]);
  let family: number[] = [];
  // Added before execa's listener, since the children of a process that has ended cannot be found.
  const noteFamily = (): unknown => (family = descendants(child.pid));
  cancelSignal.addEventListener("abort", noteFamily);
  const child = execa(program, args ?? [], {
    cwd,
    // OpenCode believes PWD over its real working folder.
    env: { ...NO_GIT_LOCATION, ...env, PWD: cwd },
    shell: !args,
    input,
    all: true,
    buffer: false,
    reject: false,
    cancelSignal,
    killDescendants: true,
    forceKillAfterDelay: GRACE_MS,
  });
  let output = "";
  child.all.setEncoding("utf8").on("data", (text) => (output = (output + text).slice(-KEPT_CHARS)));

  // execa also waits for the pipes to close, which whatever the command left running would hold open.
  child.nodeChildProcess.once("exit", () => {
    cancelSignal.removeEventListener("abort", noteFamily);
    child.kill("SIGKILL");
    family.forEach(killGroup);
    // A daemon that left the process group may hold them for ever.
    for (const pipe of [child.stdout, child.stderr]) setTimeout(() => pipe.destroy(), DRAIN_MS).unref();
  });
  const result = await child;
  return {
    code: result.exitCode,
    timedOut: result.isCanceled && deadline.aborted,
    seconds: result.durationMs / 1000,
    output: child.pid ? stripVTControlCharacters(output) : `${program} cannot start (${errorLabel(result)}).`,
  };
}

/**
 * OpenCode 1 gives each shell command a process group of its own, and leaves it running when it is itself ended.
 * Windows has no groups, and there execa ends the whole tree.
 */
function descendants(pid: number | undefined): number[] {
  if (!pid || process.platform === "win32") return [];
  const listing = execaSync("ps", ["-A", "-o", "pid=,ppid="], { reject: false }).stdout ?? "";
  const rows = listing.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  const family = new Set([pid]);
  for (const member of family)
    for (const [child, parent] of rows) if (child && parent === member) family.add(child);
  return [...family];
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, "SIGKILL");
  } catch {
    // It leads no group, or has ended already.
  }
}
