import { mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AUTO_ID } from "../../hosts/opencode/models/names.ts";
import { PROVIDER_ID } from "../../hosts/opencode/names.ts";
import { COMMON_OPTIONS } from "./arms.ts";
import { followLog } from "./follow-log.ts";
import { withoutGitLocation } from "./git.ts";
import type { EvalPlan, ScheduledAttempt } from "./plan.ts";
import type { EvalAttempt, EvalFailure } from "./results-file.ts";
import { type ProcessResult, runProcess } from "./run-process.ts";
import { addUsage, type EvalUsage, emptyUsage, lacksUpdates, ranAsPlanned } from "./usage.ts";
import { addHiddenFiles, createWorkspace } from "./workspace.ts";

export interface EvalLimits {
  /** Ends the attempt, which then has no result. */
  readonly stop: AbortSignal;
  /** Called with each new amount spent. Returns whether the agent may go on. */
  recordSpending(dollars: number): boolean;
}

/** `output` may hold secrets, so it is never saved. An attempt that was stopped has no outcome. */
export type EvalOutcome =
  { readonly result: EvalAttempt | EvalFailure; readonly output?: string } | undefined;

interface AgentRun extends ProcessResult {
  readonly usage: EvalUsage;
  /** Whether any step ran as the arm prescribes. If none did, the attempt measured something else. */
  readonly routed: boolean;
  /** The arm needs effort updates, and the upstream turned out to take none. */
  readonly withoutUpdates: boolean;
}

const LOG_POLL_MS = 200;
/** A shell's exit codes for a command that it may not run, and one that it cannot find. */
const CANNOT_RUN: readonly (number | null)[] = [126, 127];

/** Runs the agent while following its log. Returns nothing if the cap ended it. */
async function runAgent(
  plan: EvalPlan,
  { task, arm }: ScheduledAttempt,
  copy: string,
  log: string,
  { stop, recordSpending }: EvalLimits,
): Promise<AgentRun | undefined> {
  const options = { ...COMMON_OPTIONS, ...arm.options, stateDir: `${log}.state`, decisionsLogPath: log };
  const model = arm.auto ? { provider: PROVIDER_ID, id: AUTO_ID } : plan.model;
  const capped = new AbortController();
  const command = plan.host.agentProcess(model, options, task.prompt);
  const running = runProcess(command, copy, plan.timeLimit, AbortSignal.any([stop, capped.signal]));
  const usage = emptyUsage();
  let routed = false;
  let withoutUpdates = false;
  const follower = followLog(log, (line) => {
    if (typeof line === "string") return;
    addUsage(usage, line);
    routed ||= ranAsPlanned(line, arm);
    withoutUpdates ||= lacksUpdates(line, arm);
  });
  let recorded = 0;
  try {
    for (;;) {
      const result = await Promise.race([running, sleep(LOG_POLL_MS)]);
      follower.readNewLines();
      const cost = usage.cost ?? 0;
      const allowed = cost === recorded || recordSpending(cost - recorded);
      recorded = cost;
      if (result) return capped.signal.aborted ? undefined : { ...result, usage, routed, withoutUpdates };
      if (!allowed) capped.abort();
    }
  } finally {
    // If the spending cannot be recorded, the agent must not go on unwatched.
    capped.abort();
    follower.close();
    await running;
  }
}

async function attemptIn(
  folder: string,
  plan: EvalPlan,
  scheduled: ScheduledAttempt,
  limits: EvalLimits,
): Promise<EvalOutcome> {
  const { task, arm, repeat } = scheduled;
  const id = { task: task.name, arm: arm.name, repeat };
  const failed = (error: string, output: string): EvalOutcome => ({
    result: { event: "error", ...id, error },
    output,
  });
  const copy = join(folder, "project");
  const log = join(folder, "router", "decisions.jsonl");
  const shell = (program: string): Promise<ProcessResult> =>
    runProcess({ program, env: withoutGitLocation(process.env) }, copy, plan.timeLimit, limits.stop);

  try {
    createWorkspace(task, plan.results, copy);
  } catch (error) {
    return failed("the task's files could not be copied", String(error));
  }
  const setup = task.setup ? await shell(task.setup) : undefined;
  if (setup && setup.code !== 0) return failed("the setup command failed", setup.output);

  const agent = await runAgent(plan, scheduled, copy, log, limits);
  if (!agent || limits.stop.aborted) return undefined;
  if (!agent.timedOut && agent.code !== 0) return failed("OpenCode failed", agent.output);
  if (agent.withoutUpdates) return failed("the upstream takes no effort updates, or removes them", "");
  if (!agent.routed) return failed("no step was routed", agent.output);

  try {
    addHiddenFiles(task, copy);
  } catch (error) {
    return failed("the hidden files could not be added", String(error));
  }
  const check = await shell(task.check);
  if (!check.timedOut && CANNOT_RUN.includes(check.code))
    return failed("the check command could not run", check.output);
  const solved = check.code === 0 && !check.timedOut;
  return {
    result: {
      event: "attempt",
      ...id,
      solved,
      timed_out: agent.timedOut,
      seconds: agent.seconds,
      ...agent.usage,
    },
  };
}

/** One arm's try at one task, in a fresh copy and with fresh router state. */
export async function runAttempt(
  plan: EvalPlan,
  scheduled: ScheduledAttempt,
  limits: EvalLimits,
): Promise<EvalOutcome> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "jev-eval-")));
  try {
    const outcome = await attemptIn(folder, plan, scheduled, limits);
    return limits.stop.aborted ? undefined : outcome;
  } finally {
    // A container may have left files that are not ours to delete, which is no reason to lose the result.
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
  }
}
