import { Argument, Command } from "commander";
import type { ClientName } from "./run.ts";

export const runCommand: Command = new Command("run")
  .description("run Codex or Claude Code behind a private proxy, with its own login and settings")
  .addArgument(new Argument("<client>", "the program to run").choices(["codex", "claude"]))
  .argument("[args...]", "passed to the client as they are")
  .passThroughOptions()
  .action(async (client: ClientName, args: string[]) => (await import("./run.ts")).run(client, args));
