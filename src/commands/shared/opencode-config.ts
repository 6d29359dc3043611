import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { PLUGIN_ID } from "../../hosts/opencode/names.ts";
import { expandHome } from "../../settings/kinds.ts";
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

/** Where a file lists this plugin. */
export interface PluginEntry {
  readonly list: "plugin" | "plugins";
  readonly index: number;
  readonly spec: string;
  readonly options: Fields;
}

const NAMES = ["opencode.json", "opencode.jsonc"];

export function configFolder({ XDG_CONFIG_HOME }: Variables): string {
  return join(XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode");
}

/** The files that OpenCode reads when started in `cwd`. Later ones win. */
export function configPaths(variables: Variables, cwd: string): string[] {
  const folders = [resolve(cwd)];
  for (let top = resolve(cwd); !existsSync(join(top, ".git")) && dirname(top) !== top; top = dirname(top))
    folders.unshift(dirname(top));
  const { OPENCODE_CONFIG, OPENCODE_CONFIG_DIR } = variables;
  const within = (folder: string): string[] => NAMES.map((name) => join(folder, name));
  return [
    join(configFolder(variables), "config.json"),
    ...within(configFolder(variables)),
    ...(OPENCODE_CONFIG ? [resolve(cwd, OPENCODE_CONFIG)] : []),
    ...folders.flatMap(within),
    ...folders.flatMap((folder) => within(join(folder, ".opencode"))),
    ...(OPENCODE_CONFIG_DIR ? within(OPENCODE_CONFIG_DIR) : []),
  ].filter((path) => existsSync(path));
}

export function readConfigFile(path: string): ConfigFile {
  const text = readText(path);
  const errors: ParseError[] = [];
  const config: unknown =
    parse(text.replace(/^\ufeff/, " "), errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split("\n").length;
    throw new SettingsError(
      `${path} is not valid JSON in UTF-8: ${printParseErrorCode(error.error)} on line ${line}.`,
    );
  }
  if (!isFields(config)) throw new SettingsError(`${path} must hold a JSON object.`);
  return { path, text, config };
}

/** The folder that a plugin spec names, if it names one. */
export function pluginFolder(spec: string, file: string): string | undefined {
  if (spec.startsWith("file://")) return fileURLToPath(spec);
  return /^(?:[./~]|\w:\\)/.test(spec) ? resolve(dirname(file), expandHome(spec)) : undefined;
}

function isThisPlugin(spec: string, file: string): boolean {
  if (spec.includes(PLUGIN_ID)) return true;
  const folder = pluginFolder(spec, file);
  const manifest = folder && join(folder, "package.json");
  return manifest !== undefined && existsSync(manifest) && parse(readText(manifest))?.name === PLUGIN_ID;
}

export function pluginEntry({ path, config }: ConfigFile): PluginEntry | undefined {
  const entries = (["plugin", "plugins"] as const).flatMap((list) =>
    (Array.isArray(config[list]) ? config[list] : []).map((entry: unknown, index) => {
      const [spec, options] = isFields(entry) ? [entry.package, entry.options] : [entry].flat();
      return { list, index, spec: string(spec) ?? "", options: fields(options) };
    }),
  );
  return entries.findLast(({ spec }) => isThisPlugin(spec, path));
}

/** `value` with its `{env:…}` and `{file:…}` references expanded, as OpenCode does. One that is missing is empty. */
export function expandReferences<T>(value: T, file: string, variables: Variables): T {
  const expand = (_: string, kind: string, name: string): string =>
    kind === "env" ? (variables[name] ?? "") : readText(resolve(dirname(file), expandHome(name))).trim();
  return JSON.parse(JSON.stringify(value), (_, each: unknown) =>
    typeof each === "string" ? each.replace(/\{(env|file):([^}]+)\}/g, expand) : each,
  ) as T;
}
