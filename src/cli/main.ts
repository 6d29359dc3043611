import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { PROXY_SETTINGS } from "../settings/proxy.ts";
import { SETTINGS } from "../settings/settings.ts";
import { variablesHelp } from "./help.ts";

const program = new Command("opencode-jev-router")
  .description(manifest.description)
  .version(manifest.version);

program
  .command("serve", { isDefault: true })
  .description("run the proxy in front of one upstream")
  .addHelpText("after", variablesHelp({ ...SETTINGS, ...PROXY_SETTINGS }))
  .action(async () => (await import("./serve.ts")).serve());

await program.parseAsync();
