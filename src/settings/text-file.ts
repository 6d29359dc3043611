import { readFileSync } from "node:fs";
import { errorLabel } from "../errors.ts";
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
