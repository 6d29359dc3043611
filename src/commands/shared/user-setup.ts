import { basename, dirname, resolve } from "node:path";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { UserFacingError } from "../../errors.ts";
import {
  configFolder,
  configFolders,
  configPaths,
  expandReferences,
  type Generation,
  isThisPlugin,
  parsableText,
  pathsOf,
  readListed,
} from "../../hosts/opencode/config/files.ts";
import { inheritsGlobalOptions } from "../../hosts/opencode/config/project-options.ts";
import { readText } from "../../settings/files.ts";
import { readPluginSettings, type Settings } from "../../settings/settings.ts";
import { SettingsError } from "../../settings/table.ts";
import { array, type Fields, isFields, merge } from "../../values.ts";

/** One of OpenCode's JSON files, as it is written, with no quoted reference expanded. */
export interface ConfigFile {
  readonly path: string;
  readonly config: Fields;
}

/** Where a file lists this plugin. */
export interface PluginEntry {
  readonly file: string;
  readonly list: "plugin" | "plugins";
  readonly spec: string;
  readonly options: Fields;
}

/** What the user's files give the plugin in the working folder. It may hold keys. */
export interface UserSetup {
  readonly generation: Generation | undefined;
  /** Where the settings come from, in words for the user. */
  readonly source: string;
  /** Later ones win. */
  readonly files: readonly ConfigFile[];
  readonly globalFiles: readonly ConfigFile[];
  readonly entry: PluginEntry | undefined;
  readonly providers: Fields;
  /** The options that the plugin works with, when the host gives it these. By default, those of its entry. */
  options(given?: Fields): Fields;
  /** Throws a `SettingsError` if they are wrong. */
  settings(given?: Fields): Settings;
}

/** Throws a `SettingsError` if a configuration file cannot be read. */
export function readUserSetup(generation?: Generation): UserSetup {
  const files = configPaths(process.env, process.cwd(), generation).map(readConfigFile);
  const globalFiles = files.filter(({ path }) => dirname(path) === configFolder(process.env, generation));
  const entry = lastEntry(files);
  const options = (given = entry?.options ?? {}): Fields =>
    inheritsGlobalOptions(given) ? merge(lastEntry(globalFiles)?.options, given) : given;
  return {
    generation,
    source: entry
      ? `${entry.file}, then variables`
      : "variables alone: no OpenCode configuration lists the plugin",
    files,
    globalFiles,
    entry,
    providers: providersIn(files),
    options,
    settings: (given) => readPluginSettings(options(given), process.env),
  };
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
  return { path, config };
}

export function pluginEntry({ path, config }: ConfigFile): PluginEntry | undefined {
  return (["plugin", "plugins"] as const)
    .flatMap((list) => array(config[list]).map((entry) => ({ file: path, list, ...readListed(entry) })))
    .findLast(({ spec }) => isThisPlugin(expandReferences(spec, path, process.env), path));
}

/** The entry that counts, with its references expanded. */
export function lastEntry(files: readonly ConfigFile[]): PluginEntry | undefined {
  const entry = files.map(pluginEntry).findLast(Boolean);
  return entry && expandReferences(entry, entry.file, process.env);
}

/** The configured providers by id, from OpenCode 1's `provider` and OpenCode 2's `providers`. */
export function providersIn(files: readonly ConfigFile[]): Fields {
  return merge(
    ...files.map(({ path, config }) =>
      expandReferences(merge(config.provider, config.providers), path, process.env),
    ),
  );
}

/** The folders that are OpenCode's own, and so can hold agents and commands. */
export function definitionFolders(generation: Generation | undefined): string[] {
  const own = [configFolder(process.env), resolve(process.env.OPENCODE_CONFIG_DIR || ".opencode")];
  return configFolders(process.env, process.cwd(), generation).filter(
    (folder) => own.includes(folder) || basename(folder) === ".opencode",
  );
}

/** The files from which OpenCode 1 loads the plugins of its terminal UI. */
export function tuiPaths(): string[] {
  return pathsOf("tui", process.env.OPENCODE_TUI_CONFIG, configFolders(process.env, process.cwd(), 1));
}

/**
 * The path of the plugin's log, and where that setting comes from.
 * No other setting is read, so a key unset in this shell is no obstacle.
 */
export function pluginLog(): { path: string; source: string } {
  const { options, source } = readUserSetup();
  const { decisionsLogPath, stateDir } = options();
  const { JEV_DECISIONS_LOG_PATH, JEV_STATE_DIR, XDG_STATE_HOME } = process.env;
  const path = readPluginSettings(
    { decisionsLogPath, stateDir },
    { JEV_DECISIONS_LOG_PATH, JEV_STATE_DIR, XDG_STATE_HOME },
  ).decisionsLogPath;
  if (path) return { path, source };
  throw new UserFacingError(
    "no_log",
    `The log is turned off (settings from ${source}). Remove decisionsLogPath (JEV_DECISIONS_LOG_PATH), or name a file.`,
  );
}
