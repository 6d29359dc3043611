import { homedir } from "node:os";
import { join } from "node:path";
import type { ModelName } from "../../../hosts/opencode/models/names.ts";
import { readText } from "../../../settings/files.ts";
import { array, type Fields, fields, parseFields, string } from "../../../values.ts";
import { modelKey } from "./view.ts";

// What OpenCode keeps in files of its own. Like OpenCode, we take a damaged one as empty.

function readState(name: string): Fields {
  const folder = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return parseFields(readText(join(folder, "opencode", name))) ?? {};
}

/** The models last picked in the terminal UI, the latest first. */
export function recentModels(): ModelName[] {
  return array(readState("model.json").recent)
    .map(fields)
    .map(({ providerID, modelID }) => ({ provider: `${providerID}`, id: `${modelID}` }));
}

/** The variant last picked for a model in the terminal UI, which picks it again by itself. */
export function savedVariant(model: ModelName): string | undefined {
  return string(fields(readState("model.json").variant)[modelKey(model)]);
}

/** The process id that OpenCode 2's background service last noted. */
export function servicePid(): number | undefined {
  const { pid } = readState("service.json");
  return typeof pid === "number" ? pid : undefined;
}
