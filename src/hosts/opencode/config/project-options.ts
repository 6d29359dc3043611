import { join } from "node:path";
import { type Fields, merge } from "../../../values.ts";
import { configFolder, type Generation, isThisPlugin, readConfig, readListed } from "./files.ts";

// Where a project lists the plugin again, both hosts pass its options alone and drop the global entry's.

const PROJECT_OPTIONS: readonly string[] = ["enabled", "agents"];
const GLOBAL_FILES = ["config.json", "opencode.json", "opencode.jsonc"];

/**
 * An entry that sets only `enabled` or `agents` is laid over the global one. Any other stands alone, so that
 * a global key never goes to an address that a project names.
 */
export function inheritsGlobalOptions(given: Fields): boolean {
  const names = Object.keys(given);
  return names.length > 0 && names.every((name) => PROJECT_OPTIONS.includes(name));
}

export function withGlobalOptions(
  given: Fields,
  variables: NodeJS.ProcessEnv,
  generation: Generation,
): Fields {
  if (!inheritsGlobalOptions(given)) return given;
  const folder = configFolder(variables, generation);
  const entries = GLOBAL_FILES.flatMap((name) => optionsIn(join(folder, name), variables));
  return merge(entries.at(-1), given);
}

/** The options of each entry for this plugin. */
function optionsIn(file: string, variables: NodeJS.ProcessEnv): Fields[] {
  const { plugin, plugins } = readConfig(file, variables);
  return [plugin ?? [], plugins ?? []]
    .flat()
    .map(readListed)
    .flatMap(({ spec, options }) => (isThisPlugin(spec, file) ? [options] : []));
}
