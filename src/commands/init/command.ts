import { Command, InvalidArgumentError, Option } from "commander";

/** An unset variable, as in `--config "$FILE"`, must not fall back on the default. */
function notEmpty(value: string): string {
  if (value.trim()) return value;
  throw new InvalidArgumentError("It must not be empty.");
}

export const initCommand: Command = new Command("init")
  .description("add the plugin to your OpenCode configuration, so that your own models are routed")
  .option("-y, --yes", "write the change without asking")
  .option("--dry-run", "show the change and write nothing")
  .option(
    "--config <file>",
    "the file to change (default: the one that lists the plugin, else your global one)",
    notEmpty,
  )
  .option("--plugin <spec>", "the folder, git URL or tarball to list (default: this installation)", notEmpty)
  .option("--model <provider/model>", "also make this the default model")
  .option("--keep-model", 'leave out "route": only jev-router models and the jev variant are routed')
  .option("--classifier <name>", "jev, openai or rules")
  .option("--jev-base-url <url>", "a System One server other than TypeSafe's")
  .option("--jev-key-env <name>", "the variable that holds the Jev key, if that is not JEV_API_KEY")
  .option("--upstream-base-url <url>", "a gateway for jev-router models (default: your OpenAI provider)")
  .option("--upstream-key-env <name>", "the variable that holds its key")
  .addOption(
    new Option("--remove", "take the plugin out again").conflicts([
      "plugin",
      "model",
      "keepModel",
      "classifier",
      "jevBaseUrl",
      "jevKeyEnv",
      "upstreamBaseUrl",
      "upstreamKeyEnv",
    ]),
  )
  .action(async (flags) =>
    flags.remove ? (await import("./remove.ts")).remove(flags) : (await import("./init.ts")).init(flags),
  );
