import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { hasPluginName, PLUGIN_ID } from "../../hosts/opencode/names.ts";
import { expandHome, flag } from "../../settings/kinds.ts";
import { SettingsError, type Variables } from "../../settings/table.ts";
import { readText } from "../../settings/text-file.ts";
import { type Fields, fields, isFields, string } from "../../values.ts";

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

/** A reference outside any string or comment, as in `"timeout": {env:WAIT}`. The other branches skip those. */
const BARE_REFERENCE = /"(?:[^"\\\n]|\\.)*"|\/\/.*|\/\*[\s\S]*?\*\/|(\{(?:env|file):[^}\n]+\})/g;

export function configFolder({ XDG_CONFIG_HOME }: Variables): string {
  return join(XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode");
}

/** The folders in which OpenCode looks for its files when started in `cwd`. Later ones win. */
export function configFolders(variables: Variables, cwd: string): string[] {
  const project = [resolve(cwd)];
  for (let top = resolve(cwd); !existsSync(join(top, ".git")) && dirname(top) !== top; top = dirname(top))
    project.unshift(dirname(top));
  if (isOn(variables.OPENCODE_DISABLE_PROJECT_CONFIG)) project.length = 0;
  const { OPENCODE_CONFIG_DIR } = variables;
  return [
    ...new Set([
      configFolder(variables),
      ...project,
      ...[homedir(), ...project].map((folder) => join(folder, ".opencode")),
      ...(OPENCODE_CONFIG_DIR ? [resolve(cwd, OPENCODE_CONFIG_DIR)] : []),
    ]),
  ];
}

/** Those of the folders that are OpenCode's own, and so can hold agents and commands. */
export function definitionFolders(variables: Variables, cwd: string): string[] {
  const own = [configFolder(variables), resolve(cwd, variables.OPENCODE_CONFIG_DIR || ".opencode")];
  return configFolders(variables, cwd).filter(
    (folder) => own.includes(folder) || basename(folder) === ".opencode",
  );
}

/** Whether a variable holds one of the words that turn a switch on. */
export function isOn(value: string | undefined): boolean {
  return flag.schema.safeParse(value).data === true;
}

function pathsOf(
  name: "opencode" | "tui",
  named: string | undefined,
  variables: Variables,
  cwd: string,
): string[] {
  const [global = [], ...others] = configFolders(variables, cwd).map((folder) =>
    ["json", "jsonc"].map((extension) => join(folder, `${name}.${extension}`)),
  );
  const paths = [...global, ...(named ? [resolve(cwd, named)] : []), ...others.flat()];
  return [...new Set(paths)].filter((path) => existsSync(path));
}

/** The files that OpenCode reads when started in `cwd`. Later ones win. */
export function configPaths(variables: Variables, cwd: string): string[] {
  const oldest = [join(configFolder(variables), "config.json")].filter((path) => existsSync(path));
  return [...oldest, ...pathsOf("opencode", variables.OPENCODE_CONFIG, variables, cwd)];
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

/** `text` with each reference that stands outside a string replaced, and any byte order mark made a space. */
export function replaceBareReferences(text: string, replace: (reference: string) => string): string {
  return text
    .replace(/^\ufeff/, " ")
    .replace(BARE_REFERENCE, (whole, reference?: string) => (reference ? replace(reference) : whole));
}

export function readConfigFile(path: string): ConfigFile {
  const text = readText(path);
  const json = replaceBareReferences(text, (reference) => expandReferences(reference, path, process.env));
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

/** Nothing for a URL that names no path, such as `file://./x.js`, which may be another plugin's. */
function pathOfUrl(url: string): string | undefined {
  try {
    return fileURLToPath(url);
  } catch {
    return undefined;
  }
}

/** The folder that a plugin spec names, if it names one. On Windows that may be `C:/…`, `C:\…` or `\\server\…`. */
export function pluginFolder(spec: string, file: string): string | undefined {
  if (spec.startsWith("file://")) return pathOfUrl(spec);
  return /^(?:[./\\~]|[a-z]:[/\\])/i.test(spec) ? resolve(dirname(file), expandHome(spec)) : undefined;
}

/** By its own name, which a URL or a tarball ends in, or else by the manifest in its folder. */
export function isThisPlugin(spec: string, file: string): boolean {
  const folder = pluginFolder(spec, file);
  const manifest = folder && join(folder, "package.json");
  if (manifest && existsSync(manifest)) return parse(readText(manifest))?.name === PLUGIN_ID;
  return hasPluginName(spec);
}

/** One item of a `plugin` or `plugins` list, in any of its three forms. */
export function readListed(entry: unknown): Pick<PluginEntry, "spec" | "options"> {
  const [spec, options] = isFields(entry) ? [entry.package, entry.options] : [entry].flat();
  return { spec: string(spec) ?? "", options: fields(options) };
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

/** `value` if it is an array, else an empty one. */
export function array(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

/** `value` with its `{env:…}` and `{file:…}` references expanded, as OpenCode does. One that is missing is empty. */
export function expandReferences<T>(value: T, file: string, variables: Variables): T {
  const expand = (_: string, kind: string, name: string): string =>
    kind === "env" ? (variables[name] ?? "") : readText(resolve(dirname(file), expandHome(name))).trim();
  return JSON.parse(JSON.stringify(value), (_, each: unknown) =>
    typeof each === "string" ? each.replace(/\{(env|file):([^}]+)\}/g, expand) : each,
  ) as T;
}
