import { readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { PACKAGE_ROOT } from "../../package-root.ts";
import { type Fields, fields, isFields, merge } from "../../values.ts";
import { hasPluginName } from "./names.ts";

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

export function withGlobalOptions(given: Fields, variables: NodeJS.ProcessEnv = process.env): Fields {
  if (!inheritsGlobalOptions(given)) return given;
  const folder = join(variables.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode");
  const global = GLOBAL_FILES.flatMap((name) => {
    const { plugin, plugins } = readConfig(folder, name, variables);
    return [plugin ?? [], plugins ?? []].flat();
  })
    .map((entry) => (isFields(entry) ? [entry.package, entry.options] : [entry].flat()))
    .findLast(([spec]) => namesThisPlugin(String(spec), folder));
  return merge(global?.[1], given);
}

const pathFrom = (folder: string, path: string): string => resolve(folder, path.replace(/^~(?=\/)/, homedir));

function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, "utf8").trim();
  } catch {
    return "";
  }
}

/** The host has read the file already, and has told the user if it is not valid. */
function readConfig(folder: string, name: string, variables: NodeJS.ProcessEnv): Fields {
  const text = readOrEmpty(join(folder, name)).replace(/\{(env|file):([^}]+)\}/g, (_, kind, source) => {
    const value = kind === "env" ? (variables[source] ?? "") : readOrEmpty(pathFrom(folder, source));
    return JSON.stringify(value).slice(1, -1);
  });
  // This runs before any package is loaded, and the host's Bun can read comments by itself.
  const parser = (globalThis as { Bun?: { JSONC?: JSON } }).Bun?.JSONC ?? JSON;
  try {
    return fields(parser.parse(text));
  } catch {
    return {};
  }
}

function namesThisPlugin(spec: string, folder: string): boolean {
  if (hasPluginName(spec)) return true;
  try {
    const path = spec.startsWith("file://") ? fileURLToPath(spec) : pathFrom(folder, spec);
    return realpathSync(path) === realpathSync(PACKAGE_ROOT);
  } catch {
    return false;
  }
}
