import { UserFacingError } from "../../errors.ts";
import { counted, dollars, duration } from "../../format.ts";
import { createTerminalRedactor } from "../../redaction/redactor.ts";
import { STOP_SIGNALS } from "../shared/system.ts";
import { confirm, printable, tell } from "../shared/terminal.ts";
import { runAttempt } from "./attempt.ts";
import { type EvalFlags, type EvalPlan, readPlan, type ScheduledAttempt } from "./plan.ts";
import { attemptKey, type EvalAttempt, openResults, type ResultsFile } from "./results-file.ts";
import { renderText, summarize } from "./summary.ts";

/** Errors in a row suggest a broken set-up, on which every later attempt would fail too. */
const MAX_ERRORS_IN_A_ROW = 3;
const OUTPUT_LINES_SHOWN = 8;

function remaining({ scheduled }: EvalPlan, results: ResultsFile): ScheduledAttempt[] {
  const done = new Set(results.attempts().map(attemptKey));
  return scheduled.filter(
    ({ task, arm, repeat }) => !done.has(attemptKey({ task: task.name, arm: arm.name, repeat })),
  );
}

function printPlan(plan: EvalPlan, results: ResultsFile, count: number): void {
  const cap = Number.isFinite(plan.cap) ? `a cap of ${dollars(plan.cap)} at list prices` : "no spending cap";
  plan.notes.forEach(tell);
  tell(`Arms: ${plan.arms.map(({ name }) => name).join(", ")}. Results: ${plan.results}.`);
  if (count < plan.scheduled.length || results.spent() > 0)
    tell(`Resuming, with ${plan.scheduled.length - count} finished and ${dollars(results.spent())} spent.`);
  tell(`Attempts to run: ${count}, of up to ${plan.timeLimit} s each, with ${cap}.`);
  tell("The agent runs commands unattended, as you, in a copy of each task that is not a sandbox.");
}

function describeAttempt({ solved, timed_out, steps, cost, seconds }: EvalAttempt): string {
  const verdict = `${solved ? "solved" : "not solved"}${timed_out ? ", out of time" : ""}`;
  const price = cost === null ? "cost unknown and not counted against the cap" : dollars(cost);
  return `${verdict}: ${counted(steps, "step")}, ${price}, ${duration(1000 * seconds)}`;
}

async function runAttempts(plan: EvalPlan, results: ResultsFile, stop: AbortSignal): Promise<void> {
  const redactor = createTerminalRedactor(() => plan.credentials);
  const shown = new Set<string>();
  let errors = 0;
  for (const next of remaining(plan, results)) {
    if (stop.aborted || results.spent() >= plan.cap || errors >= MAX_ERRORS_IN_A_ROW) return;
    tell(
      `[${plan.scheduled.indexOf(next) + 1}/${plan.scheduled.length}] ${next.task.name}, ${next.arm.name}`,
    );
    const outcome = await runAttempt(plan, next, results, stop);
    if (!outcome || stop.aborted) return;
    const { result, output = "" } = outcome;
    results.add(result);
    errors = result.event === "error" ? errors + 1 : 0;
    tell(`  ${result.event === "error" ? `error: ${result.error}` : describeAttempt(result)}`);
    // A broken set-up fails every attempt in the same words.
    if (shown.has(output)) continue;
    shown.add(output);
    const lines = redactor.excerpt(output, output.length).split(/\r?\n/).filter(Boolean);
    for (const line of lines.slice(-OUTPUT_LINES_SHOWN)) tell(`    ${line}`);
  }
}

function unfinishedError(plan: EvalPlan, results: ResultsFile, interrupted: boolean): UserFacingError {
  if (interrupted) return new UserFacingError("interrupted", "Interrupted. Run the same command to resume.");
  if (results.spent() >= plan.cap)
    return new UserFacingError(
      "cap_reached",
      `Stopped at the cap of ${dollars(plan.cap)}. Raise --cap to resume.`,
    );
  return new UserFacingError(
    "attempts_failed",
    "Some attempts could not run. Fix the cause, and run the same command.",
  );
}

export async function evaluate(names: readonly string[], flags: EvalFlags): Promise<void> {
  const plan = await readPlan(names, flags);
  const results = openResults(plan.results, plan.definition);
  const count = remaining(plan, results).length;
  const interrupt = new AbortController();

  if (count === 0)
    tell(`The run in ${plan.results} is complete. For a new one, name another --results file.`);
  else if (results.spent() < plan.cap) {
    printPlan(plan, results, count);
    await confirm("Start?", flags.yes);
    results.begin();
    // The agent has a process group of its own, so Ctrl-C does not reach it unless passed on.
    const stop = (): void => interrupt.abort();
    for (const signal of STOP_SIGNALS) process.on(signal, stop);
    await runAttempts(plan, results, interrupt.signal).finally(() => {
      for (const signal of STOP_SIGNALS) process.off(signal, stop);
    });
  }

  const arms = plan.arms.map(({ name }) => name);
  const summary = summarize(arms, plan.scheduled.length, results);
  console.log(printable(flags.json ? JSON.stringify(summary, null, 2) : renderText(summary)));
  if (remaining(plan, results).length > 0) throw unfinishedError(plan, results, interrupt.signal.aborted);
}
