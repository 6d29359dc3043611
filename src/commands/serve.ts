import { Command } from "commander";
import { PROXY_SETTINGS } from "../settings/proxy.ts";
import { SETTINGS } from "../settings/settings.ts";
import type { Table } from "../settings/table.ts";

function variablesHelp(table: Table): string {
  const entries = Object.values(table).flatMap(({ variable, default: fallback, kind, about }) =>
    variable
      ? `  ${variable}${fallback === undefined ? "" : `=${fallback}`}  (${kind.accepts})\n      ${about}`
      : [],
  );
  return `\nVariables, from the environment or from .env in the working folder:\n${entries.join("\n")}`;
}

export const serveCommand: Command = new Command("serve")
  .description("run the proxy in front of one upstream")
  .addHelpText("after", variablesHelp({ ...SETTINGS, ...PROXY_SETTINGS }))
  .action(async () => (await import("../hosts/proxy/lifecycle.ts")).serve());
