import { readFileSync } from "node:fs";
import { parseEnv } from "node:util";
import { errorLabel } from "../errors.ts";
import type { Variables } from "./paths.ts";
import { SettingsError } from "./table.ts";

/** A file's text as saved, which is empty if there is no such file. `code` is that of any other failure. */
export function readText(path: string, code?: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (errorLabel(error) === "ENOENT") return "";
    throw new SettingsError(`${path} cannot be read (${errorLabel(error)}).`, code);
  }
}

/** A project's `.env` is not ours alone, and must not change how Node runs or whom it trusts. */
const OURS =
  /^(?:JEV_\w+|UPSTREAM_\w+|OPENAI_API_KEY|BASE_EFFORT|MAX_(?:REQUEST_BYTES|IN_FLIGHT)|SHUTDOWN_GRACE_MS|(?:HTTPS|NO)_PROXY)$/;

/** `variables`, with those that are unset or empty taken from `.env` in the working folder. */
export function withEnvFile(variables: Variables): Variables {
  const text = readText(".env")
    .replace(/^\ufeff/, "")
    .replace(/\r\n?/g, "\n");
  // It would otherwise read as a file with no settings in it.
  if (text.includes("\0")) throw new SettingsError(".env must be saved as UTF-8.");
  const entries = Object.entries(parseEnv(text)).map(([name, value]) => [name.toUpperCase(), value] as const);
  const added = entries.filter(([name]) => OURS.test(name) && !variables[name]?.trim());
  return { ...variables, ...Object.fromEntries(added) };
}
