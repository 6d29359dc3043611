import { Argument, Command } from "commander";
import { CLIENT_NAMES, type ClientName } from "./client.ts";

export const runCommand: Command = new Command("run")
  .description("run Codex or Claude Code behind a private proxy, with its own login and settings")
  .addArgument(new Argument("<client>", "the program to run").choices(CLIENT_NAMES))
  .argument("[args...]", "passed to the client as they are")
  .passThroughOptions()
  .action(async (client: ClientName, args: string[]) => (await import("./run.ts")).run(client, args));
