import { mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AUTO_ID } from "../../hosts/opencode/model-names.ts";
import { PROVIDER_ID } from "../../hosts/opencode/names.ts";
import { outsideRepository } from "./git.ts";
import type { Plan, Slot } from "./plan.ts";
import type { Attempt, Failure } from "./results.ts";
import { type Ending, runCommand } from "./run-process.ts";
import { readUsage } from "./usage.ts";
import { addHiddenFiles, createWorkspace } from "./workspace.ts";

export interface Watch {
  /** Ends the attempt, which then has no result. */
  readonly stop: AbortSignal;
  /** Told of each further amount spent. Returns whether the agent may go on. */
  spend(dollars: number): boolean;
}

/** `output` is for the screen alone. It may hold anything that the agent printed. */
export type Outcome = { readonly result: Attempt | Failure; readonly output?: string } | undefined;

const WATCH_MS = 200;

/** Runs the agent while following its log. Returns nothing if the cap ended it. */
async function runAgent(
  plan: Plan,
  { task, arm }: Slot,
  copy: string,
  log: string,
  { stop, spend }: Watch,
): Promise<Ending | undefined> {
  const options = { ...arm.options, shadow: false, stateDir: `${log}.state`, decisionsLogPath: log };
  const model = arm.auto ? { provider: PROVIDER_ID, id: AUTO_ID } : plan.model;
  const capped = new AbortController();
  const command = plan.host.agent(model, options, task.prompt);
  const running = runCommand(command, copy, plan.timeLimit, AbortSignal.any([stop, capped.signal]));
  let counted = 0;
  try {
    for (;;) {
      const ending = await Promise.race([running, sleep(WATCH_MS)]);
      const cost = readUsage(log, arm).cost ?? 0;
      const allowed = cost <= counted || spend(cost - counted);
      counted = Math.max(counted, cost);
      if (ending) return capped.signal.aborted ? undefined : ending;
      if (!allowed) capped.abort();
    }
  } finally {
    // If the spending cannot be recorded, the agent must not go on unwatched.
    capped.abort();
    await running;
  }
}

async function attemptIn(folder: string, plan: Plan, slot: Slot, watch: Watch): Promise<Outcome> {
  const { task, arm, repeat } = slot;
  const id = { task: task.name, arm: arm.name, repeat };
  const failed = (error: string, output: string): Outcome => ({
    result: { event: "error", ...id, error },
    output,
  });
  const copy = join(folder, "project");
  const log = join(folder, "router", "decisions.jsonl");
  const shell = (program: string): Promise<Ending> =>
    runCommand({ program, env: outsideRepository(process.env) }, copy, plan.timeLimit, watch.stop);

  try {
    createWorkspace(task, plan.results, copy);
  } catch (error) {
    return failed("the task's files could not be copied", String(error));
  }
  const setup = task.setup ? await shell(task.setup) : undefined;
  if (setup && setup.code !== 0) return failed("the setup command failed", setup.output);

  const agent = await runAgent(plan, slot, copy, log, watch);
  if (!agent || watch.stop.aborted) return undefined;
  const { routed, ...usage } = readUsage(log, arm);
  if (!agent.timedOut && agent.code !== 0) return failed("OpenCode failed", agent.output);
  if (!routed) return failed("no step was routed", agent.output);

  try {
    addHiddenFiles(task, copy);
  } catch (error) {
    return failed("the hidden files could not be added", String(error));
  }
  const check = await shell(task.check);
  const solved = check.code === 0 && !check.timedOut;
  return {
    result: { event: "attempt", ...id, solved, timed_out: agent.timedOut, seconds: agent.seconds, ...usage },
  };
}

/** One arm's try at one task, in a fresh copy and with fresh router state. */
export async function runAttempt(plan: Plan, slot: Slot, watch: Watch): Promise<Outcome> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "jev-eval-")));
  try {
    const outcome = await attemptIn(folder, plan, slot, watch);
    return watch.stop.aborted ? undefined : outcome;
  } finally {
    // A container may have left files that are not ours to delete, which is no reason to lose the result.
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
  }
}
