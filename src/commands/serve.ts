import { createRequire } from "node:module";
import { Command } from "commander";

// The settings bring in zod, which no other help should wait for, and commander cannot await a help text.
const require = createRequire(import.meta.url);

export const serveCommand: Command = new Command("serve")
  .description("run the proxy in front of one upstream")
  .addHelpText("after", () => require("./serve-help.ts").variablesHelp())
  .action(async () => (await import("../hosts/proxy/lifecycle.ts")).serve());
