import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { gptModel } from "../../catalogue/models.ts";
import { PROVIDER_ID, VARIANT } from "../../hosts/opencode/names.ts";
import { PACKAGE_ROOT } from "../../package-root.ts";
import { readPluginSettings } from "../../settings/settings.ts";
import { SettingsError } from "../../settings/table.ts";
import { type Fields, isFields, string } from "../../values.ts";
import { hostVersion } from "../shared/host-version.ts";
import {
  type ConfigFile,
  configFolder,
  configPaths,
  pluginEntry,
  readConfigFile,
} from "../shared/opencode-config.ts";
import { confirm, tell } from "../shared/terminal.ts";
import { describeChange, type FileChange, save, setValue } from "./edit-config.ts";

export interface InitFlags {
  readonly yes?: boolean;
  readonly dryRun?: boolean;
  readonly config?: string;
  readonly plugin?: string;
  readonly model?: string;
  readonly keepModel?: boolean;
  readonly classifier?: string;
  readonly jevBaseUrl?: string;
  readonly jevKeyEnv?: string;
  readonly upstreamBaseUrl?: string;
  readonly upstreamKeyEnv?: string;
}

function envReference(flag: string, variable: string | undefined): string | undefined {
  if (variable === undefined) return undefined;
  if (!/^[A-Z_][A-Z0-9_]*$/.test(variable))
    throw new SettingsError(`${flag} takes the name of a variable in capitals, never the key itself.`);
  if (!process.env[variable])
    tell(`The variable that ${flag} names is not set here. Set it before you start OpenCode.`);
  return `{env:${variable}}`;
}

/** The options that the flags ask for. */
function optionsFor(flags: InitFlags, listed: Fields | undefined): Fields {
  const usesJev = flags.classifier === undefined ? !listed : flags.classifier.toLowerCase() === "jev";
  // A reference to an unset variable stops the plugin, whereas with no key it falls back on the built-in rules.
  const defaultKeyVariable =
    usesJev && !listed?.jevApiKey && process.env.JEV_API_KEY?.trim() ? "JEV_API_KEY" : undefined;
  const given = Object.entries({
    classifier: flags.classifier,
    jevApiKey: envReference("--jev-key-env", flags.jevKeyEnv ?? defaultKeyVariable),
    jevBaseUrl: flags.jevBaseUrl,
    upstreamBaseURL: flags.upstreamBaseUrl,
    upstreamApiKey: envReference("--upstream-key-env", flags.upstreamKeyEnv),
  }).filter(([, value]) => value !== undefined);
  const options = Object.fromEntries(given);
  readPluginSettings(
    { ...(listed?.jevApiKey !== undefined && { jevApiKey: "listed" }), ...options },
    process.env,
  );
  return options;
}

function chooseFile(flags: InitFlags, files: readonly ConfigFile[]): ConfigFile {
  if (flags.config) return readConfigFile(resolve(flags.config));
  const folder = configFolder(process.env);
  const global = files.findLast(({ path }) => dirname(path) === folder);
  return (
    files.findLast(pluginEntry) ?? global ?? files.at(-1) ?? readConfigFile(join(folder, "opencode.json"))
  );
}

/** The file's text with the plugin listed once, and `options` set on its entry. */
function withPlugin(file: ConfigFile, spec: string, options: Fields): string {
  const { text, config } = file;
  const entry = Object.keys(options).length > 0 ? [spec, options] : spec;
  const listed = pluginEntry(file);
  if (!listed) {
    if (config.plugin !== undefined && !Array.isArray(config.plugin))
      throw new SettingsError(`"plugin" in ${file.path} must be a list.`);
    return config.plugin ? setValue(text, ["plugin", -1], entry) : setValue(text, ["plugin"], [entry]);
  }
  const { list, index } = listed;
  const current: unknown = (config[list] as unknown[])[index];
  if (typeof current === "string") {
    return current === entry
      ? text
      : setValue(text, [list, index], list === "plugins" ? { package: spec, options } : entry);
  }
  const [specKey, optionsKey] = isFields(current) ? ["package", "options"] : [0, 1];
  return Object.entries(options).reduce(
    (edited, [name, value]) =>
      listed.options[name] === value ? edited : setValue(edited, [list, index, optionsKey, name], value),
    listed.spec === spec ? text : setValue(text, [list, index, specKey], spec),
  );
}

function routedModel(current: unknown): string {
  const [, id = ""] = /^(?:openai|jev-router)\/([^#]+)/.exec(string(current) ?? "") ?? [];
  return `${PROVIDER_ID}/${gptModel(id) && !/fast$/.test(id) ? id : "gpt-6-astra"}`;
}

/** OpenCode 1 loads the terminal UI's plugins from a file of their own. */
function tuiConfigChange(folder: string, spec: string): FileChange {
  const path =
    ["tui.jsonc", "tui.json"].map((name) => join(folder, name)).find(existsSync) ?? join(folder, "tui.json");
  const file = readConfigFile(path);
  return { path, before: file.text, after: withPlugin(file, spec, {}) };
}

export async function init(flags: InitFlags): Promise<void> {
  const files = configPaths(process.env, process.cwd()).map(readConfigFile);
  const file = chooseFile(flags, files);
  const listed = pluginEntry(file);
  const spec = flags.plugin ?? listed?.spec ?? PACKAGE_ROOT;

  let after = withPlugin(file, spec, optionsFor(flags, listed?.options));
  // A model that the user has chosen since the first run is theirs to keep.
  const model = flags.model ?? (flags.keepModel || listed ? undefined : routedModel(file.config.model));
  if (model !== undefined && model !== file.config.model) after = setValue(after, ["model"], model);

  const isOpenCode2 = (await hostVersion())?.startsWith("2.");
  const changes = [
    { path: file.path, before: file.text, after },
    ...(isOpenCode2 ? [] : [tuiConfigChange(dirname(file.path), spec)]),
  ].filter((change) => change.after !== change.before);
  if (changes.length === 0) return tell(`${file.path} lists the plugin already. Nothing to change.`);

  console.log(changes.map(describeChange).join("\n\n"));
  if (flags.dryRun) return;
  await confirm("Write this?", flags.yes);
  changes.forEach(save);

  const overriding = files.findLast(({ config }) => config.model !== undefined);
  if (model && overriding && files.indexOf(overriding) > files.findIndex(({ path }) => path === file.path)) {
    tell(`${overriding.path} sets another default model for this project.`);
  }
  tell(
    `Done. You can also pick the variant "${VARIANT}" on your own GPT-6 or Claude model. The command "doctor" checks the set-up.`,
  );
}
