import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { Refusal } from "../routing/refusal.ts";
import { cacheCheckCommand } from "./cache-check.ts";
import { doctorCommand } from "./doctor.ts";
import { evalCommand } from "./eval.ts";
import { initCommand } from "./init.ts";
import { reportCommand } from "./report.ts";
import { serveCommand } from "./serve.ts";
import { tell } from "./terminal.ts";

// Each command's file declares its flags, and imports what does the work only when it runs.
const program = new Command("opencode-jev-router")
  .description(manifest.description)
  .version(manifest.version)
  .addCommand(serveCommand, { isDefault: true });
for (const command of [initCommand, doctorCommand, reportCommand, cacheCheckCommand, evalCommand])
  program.addCommand(command);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  tell(error.message);
  process.exitCode = 1;
}
