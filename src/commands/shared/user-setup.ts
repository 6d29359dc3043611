import { dirname } from "node:path";
import { UserFacingError } from "../../errors.ts";
import { inheritsGlobalOptions } from "../../hosts/opencode/config/project-options.ts";
import { readPluginSettings, type Settings } from "../../settings/settings.ts";
import { type Fields, fields, merge } from "../../values.ts";
import {
  type ConfigFile,
  configFolder,
  expandReferences,
  type PluginEntry,
  pluginEntry,
  readConfigFiles,
} from "./opencode-config.ts";

/** What the plugin would be given if OpenCode started here. References are expanded, so it may hold keys. */
export interface UserSetup {
  /** Where the settings come from, in words for the user. */
  readonly source: string;
  /** OpenCode's configuration files as they are written, with no reference expanded. Later ones win. */
  readonly files: readonly ConfigFile[];
  /** The plugin's entry, if any file has one. */
  readonly entry: PluginEntry | undefined;
  /** The user's configured providers by id, from OpenCode 1's `provider` and OpenCode 2's `providers`. */
  readonly providers: Fields;
  /** The options that the plugin works with, when the host gives it these. By default, those of its entry. */
  options(given?: Fields): Fields;
  /** Throws a `SettingsError` if they are wrong. */
  settings(): Settings;
}

/** The options that the plugin works with when the host gives it `given`. Some are laid over the global entry's. */
export function optionsInEffect(given: Fields, entries: readonly PluginEntry[]): Fields {
  const global = entries.findLast(({ file }) => dirname(file) === configFolder(process.env));
  return inheritsGlobalOptions(given) ? merge(global?.options, given) : given;
}

/** Throws a `SettingsError` if a configuration file cannot be read. */
export function readUserSetup(): UserSetup {
  const variables = process.env;
  const files = readConfigFiles();
  const entries = files.flatMap((file) => {
    const found = pluginEntry(file);
    return found ? expandReferences(found, file.path, variables) : [];
  });
  const entry = entries.at(-1);
  const options = (given = entry?.options ?? {}): Fields => optionsInEffect(given, entries);
  const blocks = files.map(({ path, config }) =>
    expandReferences(merge(config.provider, config.providers), path, variables),
  );
  return {
    source: entry
      ? `${entry.file}, then variables`
      : "variables alone: no OpenCode configuration lists the plugin",
    files,
    entry,
    providers: merge(...blocks.map(fields)),
    options,
    settings: () => readPluginSettings(options(), variables),
  };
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
