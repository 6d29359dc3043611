import { Command } from "commander";
import type { EvalFlags } from "./plan.ts";

export const evalCommand: Command = new Command("eval")
  .description("compare fixed and routed effort on real tasks, through OpenCode")
  .argument(
    "[task...]",
    "a task file, a folder of tasks or a shipped task's name (default: all five shipped)",
  )
  .option(
    "--arms <list>",
    "an effort, routed, no-predict or auto; name one twice as a control",
    "medium,high,routed",
  )
  .option("--model <provider/model>", "the model to run (default: yours, if it can be routed)")
  .option("--repeats <count>", "attempts at each task by each arm", "2")
  .option("--cap <dollars>", "stop when the run has spent this at list prices, or none", "10")
  .option("--time-limit <seconds>", "for each agent, setup and check", "900")
  .option("--results <file>", "where attempts are recorded, and resumed from", "eval-results.jsonl")
  .option("--opencode <path>", "the OpenCode program", "opencode")
  .option("--json", "print the report as JSON")
  .option("-y, --yes", "start without asking")
  .action(async (tasks: string[], flags: EvalFlags) =>
    (await import("./evaluate.ts")).evaluate(tasks, flags),
  );
