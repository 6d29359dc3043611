import { Command } from "commander";

export const doctorCommand: Command = new Command("doctor")
  .description("say whether your next prompt here will be routed, and check all that it needs")
  .option("--proxy", "check what `serve` would use here, instead of the plugin")
  .action(async (flags) => (await import("./doctor.ts")).doctor(flags));
