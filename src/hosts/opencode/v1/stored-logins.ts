import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type Fields, parseFields } from "../../../values.ts";

/** What `opencode auth login` stored, by provider. Like OpenCode, we take a damaged file as empty. */
export function storedLogins(): Fields {
  const { OPENCODE_AUTH_CONTENT = "", XDG_DATA_HOME } = process.env;
  const file = join(XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode", "auth.json");
  try {
    return parseFields(OPENCODE_AUTH_CONTENT) ?? parseFields(readFileSync(file, "utf8").trim()) ?? {};
  } catch {
    return {};
  }
}
