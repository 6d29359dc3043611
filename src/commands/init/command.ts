import { Command } from "commander";

export const initCommand: Command = new Command("init")
  .description("add the plugin to your OpenCode configuration")
  .option("-y, --yes", "write the change without asking")
  .option("--dry-run", "show the change and write nothing")
  .option("--config <file>", "the file to change (default: your global one, else this project's)")
  .option("--plugin <spec>", "the folder, git URL or tarball to list (default: this installation)")
  .option("--model <provider/model>", "the default model (default: your GPT-6 model or Astra, routed)")
  .option("--keep-model", "leave the default model as it is")
  .option("--classifier <name>", "jev, openai or rules")
  .option("--jev-base-url <url>", "a System One server other than TypeSafe's")
  .option("--jev-key-env <name>", "the variable that holds the Jev key (default: JEV_API_KEY, if it is set)")
  .option("--upstream-base-url <url>", "a gateway (default: your OpenAI provider)")
  .option("--upstream-key-env <name>", "the variable that holds its key")
  .action(async (flags) => (await import("./init.ts")).init(flags));
