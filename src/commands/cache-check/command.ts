import { Command } from "commander";

export const cacheCheckCommand: Command = new Command("cache-check")
  .description("check that an upstream keeps the prompt cache through effort updates, and obeys them")
  .option("--live", "send the requests, which costs money; without it nothing is sent")
  .option("-y, --yes", "send without asking")
  .option("--model <id>", "the model to check", "gpt-6-astra")
  .option("--proxy", "use the upstream of `serve`, instead of the plugin's")
  .option("--key-env <name>", "the variable that holds the upstream's key, where the settings have none")
  .action(async (flags) => (await import("./cache-check.ts")).cacheCheck(flags));
