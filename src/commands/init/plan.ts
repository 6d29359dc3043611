import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import {
  configFolder,
  configFolders,
  expandReferences,
  pluginFolder,
} from "../../hosts/opencode/config/files.ts";
import { inheritsGlobalOptions } from "../../hosts/opencode/config/project-options.ts";
import { formatName, type ModelName, parseName } from "../../hosts/opencode/models/names.ts";
import { expandHome, PACKAGE_ROOT } from "../../settings/paths.ts";
import type { Settings } from "../../settings/settings.ts";
import { SettingsError } from "../../settings/table.ts";
import type { Fields } from "../../values.ts";
import { tell } from "../shared/terminal.ts";
import {
  type ConfigFile,
  lastEntry,
  pluginEntry,
  readConfigFile,
  tuiPaths,
  type UserSetup,
} from "../shared/user-setup.ts";
import { setValue, withPlugin } from "./edit-json.ts";
import { type FileChange, isChange, NEW_FILE, readForEdit } from "./file-changes.ts";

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

/** What the flags ask for, and in which file. */
export interface InitPlan {
  readonly file: ConfigFile;
  readonly spec: string | undefined;
  /** The options to set on the plugin's entry. */
  readonly options: Fields;
  readonly model: ModelName | undefined;
}

export function readPlan(flags: InitFlags, { entry, files, globalFiles, generation }: UserSetup): InitPlan {
  const path =
    flags.config ??
    entry?.file ??
    // On OpenCode 1, a list in a later global file would hide this one's plugins.
    (globalFiles.findLast(({ config }) => config.plugin !== undefined) ?? globalFiles.at(-1) ?? files.at(-1))
      ?.path ??
    join(configFolder(process.env, generation), "opencode.json");
  const file = readConfigFile(resolve(path));
  return {
    file,
    spec: specFrom(flags),
    options: optionsFor(flags, pluginEntry(file)?.options),
    model: modelFrom(flags),
  };
}

export function changesFor({ file, spec, options, model }: InitPlan, setup: UserSetup): FileChange[] {
  const changes = new Map<string, FileChange>();
  function edit(path: string, change: (text: string) => string): void {
    const current = changes.get(path) ?? readForEdit(path);
    changes.set(path, { ...current, after: change(current.after ?? NEW_FILE) });
  }

  const entry = lastEntry([file]);
  // A relative path is relative to its file, and would be wrong in another.
  const listedSpec = entry && (pluginFolder(entry.spec, entry.file) ?? entry.spec);
  const specs = { given: spec, fallback: listedSpec ?? PACKAGE_ROOT };
  edit(file.path, (text) =>
    withPlugin({ path: file.path, text, list: entry?.list ?? "plugin" }, specs, options),
  );

  // Among the global files, the last that names a model decides.
  const isGlobal = setup.globalFiles.some(({ path }) => path === file.path);
  const modelFile = (isGlobal && setup.globalFiles.findLast(({ config }) => config.model)) || file;
  if (model && formatName(model) !== modelFile.config.model)
    edit(modelFile.path, (text) => setValue(text, ["model"], formatName(model)));

  if (setup.generation !== 2) {
    const path = tuiFileFor(file, setup.files);
    edit(path, (text) => withPlugin({ path, text, list: "plugin" }, specs, {}));
  }
  return [...changes.values()].filter(isChange);
}

/** OpenCode 1 loads the terminal UI's plugins from a file of their own. */
function tuiFileFor({ path }: ConfigFile, files: readonly ConfigFile[]): string {
  const listing = tuiPaths().map(readConfigFile).findLast(pluginEntry);
  if (listing) return listing.path;
  // The file that OPENCODE_CONFIG names may lie in a folder where the host looks for nothing else.
  const apart =
    files.some((each) => each.path === path) &&
    !configFolders(process.env, process.cwd(), 1).includes(dirname(path));
  const folder = apart ? configFolder(process.env) : dirname(path);
  return [join(folder, "tui.jsonc")].find(existsSync) ?? join(folder, "tui.json");
}

/** The settings that the entry will give. A key that is unset in this shell is taken to be set in OpenCode's. */
export function settingsFor({ file, options }: InitPlan, setup: UserSetup): Settings {
  const expanded = Object.entries({ ...pluginEntry(file)?.options, ...options }).map(([name, written]) => {
    const value = expandReferences(written, file.path, process.env);
    return [name, value === "" ? written : value];
  });
  return setup.settings(Object.fromEntries(expanded));
}

function envReference(flag: string, variable: string | undefined): string | undefined {
  if (variable === undefined) return undefined;
  if (!/^[A-Z_][A-Z0-9_]*$/.test(variable))
    throw new SettingsError(`${flag} takes the name of a variable in capitals, never the key itself.`);
  if (!process.env[variable])
    tell(`The variable that ${flag} names is not set here. Set it before you start OpenCode.`);
  return `{env:${variable}}`;
}

/**
 * The options that the flags ask for. The plugin reads JEV_API_KEY by itself, and a reference to it would stop the
 * plugin wherever it is unset.
 */
function optionsFor(flags: InitFlags, listed: Fields | undefined): Fields {
  const given = Object.entries({
    classifier: flags.classifier,
    jevApiKey: envReference("--jev-key-env", flags.jevKeyEnv),
    jevBaseUrl: flags.jevBaseUrl,
    upstreamBaseURL: flags.upstreamBaseUrl,
    upstreamApiKey: envReference("--upstream-key-env", flags.upstreamKeyEnv),
  }).filter(([, value]) => value !== undefined);
  const route = routeFor(flags, listed, given.length > 0);
  return { ...(route !== undefined && { route }), ...Object.fromEntries(given) };
}

/** An entry that is there already gets `route` only from a plain `init`, and not along with another option. */
function routeFor(flags: InitFlags, listed: Fields | undefined, setsOthers: boolean): boolean | undefined {
  if (flags.keepModel) return listed?.route ? false : undefined;
  if (!listed) return true;
  return listed.route !== undefined || setsOthers || inheritsGlobalOptions(listed) ? undefined : true;
}

/**
 * The spec to list for `--plugin`. A local one is made absolute, since OpenCode would look for `vendor/router` on
 * GitHub, and for `./router` beside its own file. It installs a tarball only from a `file:` spec.
 */
function specFrom({ plugin }: InitFlags): string | undefined {
  if (plugin === undefined) return undefined;
  const given = plugin.replace(/^file:(?!\/\/)/, "");
  // A URL, as in `git+https://…` or `name@github:…`. A drive such as `C:` has one letter.
  if (/^[\w@+.-]{2,}:/.test(given)) return plugin;
  const path = resolve(expandHome(given));
  const toInstall = given !== plugin || /\.(?:tgz|tar|tar\.gz)$/i.test(given);
  const isWrittenAsPath = toInstall || pluginFolder(given, path) !== undefined;
  if (!isWrittenAsPath) return existsSync(join(path, "package.json")) ? path : plugin;
  if (!existsSync(path)) throw new SettingsError(`--plugin names ${path}, which does not exist.`);
  return toInstall ? `file:${path}` : path;
}

function modelFrom({ model }: InitFlags): ModelName | undefined {
  if (model === undefined) return undefined;
  const name = parseName(model);
  if (!name.provider || !name.id) throw new SettingsError("--model must be written as provider/model.");
  if (name.variant === undefined) return name;
  throw new SettingsError(
    `--model takes no variant, since OpenCode does not always apply one there. Pass ${formatName({ ...name, variant: undefined })}.`,
  );
}
