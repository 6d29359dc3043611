import { UserFacingError } from "../../errors.ts";
import { formatName } from "../../hosts/opencode/model-names.ts";
import { confirm, printable, tell } from "../shared/terminal.ts";
import { runAttempt } from "./attempt.ts";
import { type Flags, type Plan, readPlan, type Slot } from "./plan.ts";
import { type Attempt, openResults, type Results, slotKey } from "./results.ts";
import { summarize } from "./summary.ts";
import { dollars, summaryText } from "./text.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** So many in a row point to the setup, which every later attempt shares. */
const MOST_ERRORS = 3;
const SHOWN_LINES = 8;

function remaining({ slots }: Plan, results: Results): Slot[] {
  const done = new Set(results.attempts().map(slotKey));
  return slots.filter(
    ({ task, arm, repeat }) => !done.has(slotKey({ task: task.name, arm: arm.name, repeat })),
  );
}

function announce(plan: Plan, results: Results, count: number): void {
  const cap = Number.isFinite(plan.cap) ? `a cap of ${dollars(plan.cap)} at list prices` : "no spending cap";
  tell(`OpenCode ${plan.host.version} with ${formatName(plan.model)} and the ${plan.classifier} classifier.`);
  tell(`Settings: ${plan.source}.`);
  tell(`Arms: ${plan.arms.map(({ name }) => name).join(", ")}. Results: ${plan.results}.`);
  if (count < plan.slots.length || results.spent() > 0)
    tell(`Resuming, with ${plan.slots.length - count} finished and ${dollars(results.spent())} spent.`);
  tell(`Attempts to run: ${count}, of up to ${plan.timeLimit} s each, with ${cap}.`);
  tell("The agent runs commands unattended, as you, in a copy of each task that is not a sandbox.");
}

function describe({ solved, timed_out, steps, cost, seconds }: Attempt): string {
  const verdict = `${solved ? "solved" : "not solved"}${timed_out ? ", out of time" : ""}`;
  const price = cost === null ? "cost unknown and not counted against the cap" : dollars(cost);
  return `${verdict}: ${steps} ${steps === 1 ? "step" : "steps"}, ${price}, ${seconds.toFixed(1)} s`;
}

async function runSlots(plan: Plan, results: Results, stop: AbortSignal): Promise<void> {
  const affordable = (): boolean => results.spent() < plan.cap;
  const spend = (amount: number): boolean => {
    results.add({ event: "spent", dollars: amount });
    return affordable();
  };
  let errors = 0;
  for (const slot of remaining(plan, results)) {
    if (stop.aborted || !affordable() || errors >= MOST_ERRORS) return;
    tell(`[${plan.slots.indexOf(slot) + 1}/${plan.slots.length}] ${slot.task.name}, ${slot.arm.name}`);
    const outcome = await runAttempt(plan, slot, { stop, spend });
    if (!outcome) return;
    const { result, output = "" } = outcome;
    results.add(result);
    errors = result.event === "error" ? errors + 1 : 0;
    tell(`  ${result.event === "error" ? `error: ${result.error}` : describe(result)}`);
    const lines = plan.mask(output).split(/\r?\n/).filter(Boolean);
    for (const line of lines.slice(-SHOWN_LINES)) tell(`    ${line}`);
  }
}

function unfinished(plan: Plan, results: Results, interrupted: boolean): UserFacingError {
  if (interrupted) return new UserFacingError("interrupted", "Interrupted. Run the same command to resume.");
  if (results.spent() >= plan.cap)
    return new UserFacingError(
      "cap_reached",
      `Stopped at the cap of ${dollars(plan.cap)}. Raise --cap to resume.`,
    );
  return new UserFacingError(
    "attempts_failed",
    "Some attempts could not run. Mend the cause, and run the same command.",
  );
}

export async function evaluate(names: readonly string[], flags: Flags): Promise<void> {
  const plan = readPlan(names, flags);
  const results = openResults(plan.results, plan.definition);
  const count = remaining(plan, results).length;
  const interrupt = new AbortController();

  if (count === 0)
    tell(`The run in ${plan.results} is complete. For a new one, name another --results file.`);
  else if (results.spent() < plan.cap) {
    announce(plan, results, count);
    await confirm("Start?", flags.yes);
    results.begin();
    // The agent has a process group of its own, so Ctrl-C does not reach it unless passed on.
    const stop = (): void => interrupt.abort();
    for (const signal of SIGNALS) process.on(signal, stop);
    await runSlots(plan, results, interrupt.signal).finally(() => {
      for (const signal of SIGNALS) process.off(signal, stop);
    });
  }

  const arms = plan.arms.map(({ name }) => name);
  const summary = summarize(arms, plan.slots.length, results);
  process.stdout.write(
    `${flags.json ? JSON.stringify(summary, null, 2) : printable(summaryText(summary))}\n`,
  );
  if (remaining(plan, results).length > 0) throw unfinished(plan, results, interrupt.signal.aborted);
}
