import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { cacheCheckCommand } from "./cache-check/command.ts";
import { doctorCommand } from "./doctor/command.ts";
import { evalCommand } from "./eval/command.ts";
import { initCommand } from "./init/command.ts";
import { reportCommand } from "./report/command.ts";
import { runCommand } from "./run/command.ts";
import { serveCommand } from "./serve.ts";
import { failIfOutputIsLost, surviveOutputErrors } from "./shared/terminal.ts";

/** Only for its help: `main.ts` runs it. */
const statusCommand = new Command("status")
  .description("print one line on the latest step, for a status line or a second pane")
  .argument("[file]", "the log to read (default: the plugin's log)")
  .option("--session <id>", "that conversation's (default: the one in Claude Code's JSON on stdin, else any)")
  .option("--watch", "go on, with a line for each new step");

export async function runProgram(args: readonly string[]): Promise<void> {
  surviveOutputErrors();
  // Each command's file declares its flags, and imports what does the work only when it runs.
  const program = new Command("opencode-jev-router")
    .description(manifest.description)
    .version(manifest.version)
    // So that `run codex --version` asks Codex.
    .enablePositionalOptions()
    .addCommand(serveCommand)
    .addCommand(runCommand)
    .addCommand(statusCommand);
  for (const command of [initCommand, doctorCommand, reportCommand, cacheCheckCommand, evalCommand])
    program.addCommand(command.hook("preAction", failIfOutputIsLost));

  // As commander's default command, `serve` would take a mistyped command for an argument of its own.
  await program.parseAsync(args.length > 0 ? args : [serveCommand.name()], { from: "user" });
}
