import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { PACKAGE_ROOT } from "../../package-root.ts";
import type { Fields } from "../../values.ts";
import {
  type ConfigFile,
  configFolder,
  configFolders,
  type Generation,
  isGlobal,
  isOurs,
  isReadBy,
  loadedPlugins,
  type PluginEntry,
  pluginEntry,
  pluginFolder,
  readConfigFile,
  tuiPaths,
} from "../shared/opencode-config.ts";
import { setValue } from "./edit-json.ts";
import { withPlugin } from "./edit-plugin-list.ts";
import { type FileChange, isChange, readForEdit } from "./file-changes.ts";

/** What a new file starts as. `init --remove` deletes a file that is left as exactly this. */
export const NEW_FILE = "{\n}\n";

/** Where the plugin is to be listed. */
export interface Destination {
  readonly file: ConfigFile;
  /** Its entry there, if it has one that the host loads. */
  readonly entry: PluginEntry | undefined;
}

export function chooseDestination(
  given: string | undefined,
  all: readonly ConfigFile[],
  generation: Generation | undefined,
): Destination {
  const files = all.filter((file) => isReadBy(generation, file));
  const listing = loadedPlugins(files, generation).findLast(isOurs)?.file;
  const global = files.filter(isGlobal);
  const file = given
    ? readConfigFile(resolve(given))
    : (files.find(({ path }) => path === listing) ??
      // On OpenCode 1, a list in a later global file would hide this one's plugins.
      global.findLast(({ config }) => config.plugin !== undefined) ??
      global.at(-1) ??
      files.at(-1) ??
      readConfigFile(join(configFolder(process.env), "opencode.json")));
  return { file, entry: loadedPlugins([file], generation).findLast(isOurs) };
}

export interface Wanted {
  readonly spec: string | undefined;
  readonly options: Fields;
  readonly model: string | undefined;
}

export function planChanges(
  { file, entry }: Destination,
  { spec, options, model }: Wanted,
  files: readonly ConfigFile[],
  generation: Generation | undefined,
): FileChange[] {
  const changes = new Map<string, FileChange>();
  function edit(path: string, change: (text: string) => string): void {
    const current = changes.get(path) ?? readForEdit(path);
    changes.set(path, { ...current, after: change(current.after ?? NEW_FILE) });
  }

  // A relative path is relative to its file, and would be wrong in another.
  const listedSpec = entry && (pluginFolder(entry.spec, entry.file) ?? entry.spec);
  const specs = { given: spec, fallback: listedSpec ?? PACKAGE_ROOT };
  edit(file.path, (text) =>
    withPlugin({ path: file.path, text, list: entry?.list ?? "plugin" }, specs, options),
  );

  // Among the global files, the last that names a model decides.
  const naming = files.findLast(
    (each) => isGlobal(file) && isGlobal(each) && each.config.model !== undefined,
  );
  const modelFile = naming && isReadBy(generation, naming) ? naming : file;
  if (model !== undefined && model !== modelFile.config.model)
    edit(modelFile.path, (text) => setValue(text, ["model"], model));

  if (generation !== 2) {
    const path = tuiFileFor(file, files);
    edit(path, (text) => withPlugin({ path, text, list: "plugin" }, specs, {}));
  }
  return [...changes.values()].filter(isChange);
}

/** OpenCode 1 loads the terminal UI's plugins from a file of their own. */
function tuiFileFor({ path }: ConfigFile, files: readonly ConfigFile[]): string {
  const listing = tuiPaths(process.env, process.cwd()).map(readConfigFile).findLast(pluginEntry);
  if (listing) return listing.path;
  // The file that OPENCODE_CONFIG names may lie in a folder where the host looks for nothing else.
  const apart =
    files.some((each) => each.path === path) &&
    !configFolders(process.env, process.cwd()).includes(dirname(path));
  const folder = apart ? configFolder(process.env) : dirname(path);
  return [join(folder, "tui.jsonc")].find(existsSync) ?? join(folder, "tui.json");
}
