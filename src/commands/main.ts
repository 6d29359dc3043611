import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { UserFacingError } from "../errors.ts";
import { cacheCheckCommand } from "./cache-check/command.ts";
import { doctorCommand } from "./doctor/command.ts";
import { evalCommand } from "./eval/command.ts";
import { initCommand } from "./init/command.ts";
import { reportCommand } from "./report/command.ts";
import { runCommand } from "./run/command.ts";
import { serveCommand } from "./serve.ts";
import { failIfOutputIsLost, surviveOutputErrors, tell } from "./shared/terminal.ts";

surviveOutputErrors();

// Each command's file declares its flags, and imports what does the work only when it runs.
const program = new Command("opencode-jev-router")
  .description(manifest.description)
  .version(manifest.version)
  // So that `run codex --version` asks Codex.
  .enablePositionalOptions()
  .addCommand(serveCommand)
  .addCommand(runCommand);
for (const command of [initCommand, doctorCommand, reportCommand, cacheCheckCommand, evalCommand])
  program.addCommand(command.hook("preAction", failIfOutputIsLost));

// As commander's default command, `serve` would take a mistyped command for an argument of its own.
const given = process.argv.slice(2);

try {
  await program.parseAsync(given.length > 0 ? given : [serveCommand.name()], { from: "user" });
} catch (error) {
  if (!(error instanceof UserFacingError)) throw error;
  tell(error.message);
  process.exitCode = 1;
}
