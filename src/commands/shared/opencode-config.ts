import { basename, dirname, resolve } from "node:path";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import {
  configFolder,
  configFolders,
  configPaths,
  isThisPlugin,
  parsableText,
  pathsOf,
  readListed,
} from "../../hosts/opencode/config/files.ts";
import { readText } from "../../settings/files.ts";
import { SettingsError, type Variables } from "../../settings/table.ts";
import { array, type Fields, isFields } from "../../values.ts";

export {
  configFolder,
  configFolders,
  configPaths,
  expandReferences,
  isOn,
  isThisPlugin,
  pluginFolder,
  readListed,
  replaceBareReferences,
} from "../../hosts/opencode/config/files.ts";

/** One of OpenCode's JSON files, which may hold comments. */
export interface ConfigFile {
  readonly path: string;
  /** As saved, with any byte order mark. Empty if there is no such file. */
  readonly text: string;
  readonly config: Fields;
}

/** Where a file lists a plugin. */
export interface PluginEntry {
  readonly file: string;
  readonly list: "plugin" | "plugins";
  readonly index: number;
  readonly spec: string;
  readonly options: Fields;
}

/** OpenCode's major version. The two read the same files, but not all in the same way. */
export type Generation = 1 | 2;

/** Those of the folders that are OpenCode's own, and so can hold agents and commands. */
export function definitionFolders(variables: Variables, cwd: string): string[] {
  const own = [configFolder(variables), resolve(cwd, variables.OPENCODE_CONFIG_DIR || ".opencode")];
  return configFolders(variables, cwd).filter(
    (folder) => own.includes(folder) || basename(folder) === ".opencode",
  );
}

/** The files from which OpenCode 1 loads the plugins of its terminal UI. */
export function tuiPaths(variables: Variables, cwd: string): string[] {
  return pathsOf("tui", variables.OPENCODE_TUI_CONFIG, variables, cwd);
}

export function isGlobal({ path }: ConfigFile): boolean {
  return dirname(path) === configFolder(process.env);
}

/** The files that OpenCode would read if it started here. */
export function readConfigFiles(): ConfigFile[] {
  return configPaths(process.env, process.cwd()).map(readConfigFile);
}

export function readConfigFile(path: string): ConfigFile {
  const text = readText(path);
  const json = parsableText(text, path, process.env);
  const errors: ParseError[] = [];
  const config: unknown = parse(json, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  const [error] = errors;
  if (error) {
    const line = json.slice(0, error.offset).split("\n").length;
    const unset = /\{env:/.test(text.split("\n")[line - 1] ?? "") ? " Is the variable there set?" : "";
    throw new SettingsError(
      `${path} is not valid JSON in UTF-8: ${printParseErrorCode(error.error)} on line ${line}.${unset}`,
    );
  }
  if (!isFields(config)) throw new SettingsError(`${path} must hold a JSON object.`);
  return { path, text, config };
}

function listedIn({ path, config }: ConfigFile): PluginEntry[] {
  return (["plugin", "plugins"] as const).flatMap((list) =>
    array(config[list]).map((entry, index) => ({ file: path, list, index, ...readListed(entry) })),
  );
}

export const isOurs = ({ spec, file }: PluginEntry): boolean => isThisPlugin(spec, file);

export function pluginEntry(file: ConfigFile): PluginEntry | undefined {
  return listedIn(file).findLast(isOurs);
}

/**
 * Every plugin that OpenCode would load from `files`. On OpenCode 1 the lists of different folders add up, but
 * among the global files the last list hides the others.
 */
export function loadedPlugins(
  files: readonly ConfigFile[],
  generation: Generation | undefined,
): PluginEntry[] {
  if (generation !== 1) return files.filter((file) => isReadBy(generation, file)).flatMap(listedIn);
  const last = files.findLast((file) => isGlobal(file) && file.config.plugin !== undefined);
  const counted = files.filter((file) => file === last || !isGlobal(file));
  return counted.flatMap(listedIn).filter(({ list }) => list === "plugin");
}

export function isReadBy(generation: Generation | undefined, file: ConfigFile): boolean {
  return generation !== 2 || !isGlobal(file) || basename(file.path) !== "config.json";
}
