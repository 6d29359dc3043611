import { Command } from "commander";
import type { ReportFlags } from "./report.ts";

export const reportCommand: Command = new Command("report")
  .description("say what routing did, what it cost, and which setting to change")
  .argument("[file...]", "logs to read, each with its rotated files (default: the plugin's log)")
  .option("--since <when>", "from a date (2027-01-31), an ISO time, or a while ago (30m, 12h, 7d, 2w)")
  .option("--session <id>", "one conversation only, with its subagents")
  .option("--model <id>", "only the turns on this model, with their subagents")
  .option("--agent <name>", "only the turns of this agent, with their subagents")
  .option("--full", "print every table")
  .option("--json", "print the figures as JSON")
  .option("--html <file>", "also write one offline page with charts")
  .action(async (files: string[], flags: ReportFlags) => (await import("./report.ts")).report(files, flags));
