import { PROXY_SETTINGS } from "../settings/proxy.ts";
import { SETTINGS } from "../settings/settings.ts";
import type { Table } from "../settings/table.ts";

export function variablesHelp(): string {
  const table: Table = { ...SETTINGS, ...PROXY_SETTINGS };
  const entries = Object.values(table).flatMap(({ variable, default: fallback, kind, about }) =>
    variable
      ? `  ${variable}${fallback === undefined ? "" : `=${fallback}`}  (${kind.accepts})\n      ${about}`
      : [],
  );
  return `\nVariables, from the environment or from .env in the working folder:\n${entries.join("\n")}`;
}
