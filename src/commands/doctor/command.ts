import { Command } from "commander";

export const doctorCommand: Command = new Command("doctor")
  .description("check the host, settings, stored state, classifier and upstream")
  .option("--proxy", "check what `serve` would use here, instead of the plugin")
  .action(async (flags) => (await import("./doctor.ts")).doctor(flags));
