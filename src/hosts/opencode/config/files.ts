import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { readText } from "../../../settings/files.ts";
import type { Variables } from "../../../settings/paths.ts";
import { expandHome, SWITCH } from "../../../settings/paths.ts";
import { type Fields, fields, isFields, parseFields, string } from "../../../values.ts";
import { hasPluginName, PLUGIN_ID } from "../names.ts";

// How OpenCode reads its configuration files, as far as both the plugin and the commands need it.

/** A reference outside any string or comment, as in `"timeout": {env:WAIT}`. The other branches skip those. */
const BARE_REFERENCE = /"(?:[^"\\\n]|\\.)*"|\/\/.*|\/\*[\s\S]*?\*\/|(\{(?:env|file):[^}\n]+\})/g;

/** OpenCode's major version. Where it is not known, the files of either count. */
export type Generation = 1 | 2;

/** The global folder. On OpenCode 2 `OPENCODE_CONFIG_DIR` replaces it, where OpenCode 1 reads both. */
export function configFolder(variables: Variables, generation?: Generation): string {
  const { OPENCODE_CONFIG_DIR, XDG_CONFIG_HOME } = variables;
  if (generation === 2 && OPENCODE_CONFIG_DIR) return resolve(OPENCODE_CONFIG_DIR);
  return join(XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode");
}

/** The folders in which OpenCode looks for its files when started in `cwd`. Later ones win. */
export function configFolders(variables: Variables, cwd: string, generation?: Generation): string[] {
  // OpenCode 2 looks above a repository's root as well.
  const isTop = (folder: string): boolean =>
    dirname(folder) === folder || (generation === 1 && existsSync(join(folder, ".git")));
  const project = [resolve(cwd)];
  for (let top = resolve(cwd); !isTop(top); top = dirname(top)) project.unshift(dirname(top));
  if (isOn(variables.OPENCODE_DISABLE_PROJECT_CONFIG)) project.length = 0;
  const { OPENCODE_CONFIG_DIR } = variables;
  return [
    ...new Set([
      configFolder(variables, generation),
      ...project,
      ...(generation === 2 ? project : [homedir(), ...project]).map((folder) => join(folder, ".opencode")),
      ...(OPENCODE_CONFIG_DIR ? [resolve(cwd, OPENCODE_CONFIG_DIR)] : []),
    ]),
  ];
}

/** Whether a variable holds one of the words that turn a switch on. */
export function isOn(value: string | undefined): boolean {
  return SWITCH.get(value?.trim().toLowerCase() ?? "") === true;
}

/** The files called `name` in `folders`. The one that a variable has `named` comes after the global ones. */
export function pathsOf(name: string, named: string | undefined, folders: readonly string[]): string[] {
  const [global = [], ...others] = folders.map((folder) =>
    ["json", "jsonc"].map((extension) => join(folder, `${name}.${extension}`)),
  );
  const paths = [...global, ...(named ? [resolve(named)] : []), ...others.flat()];
  return [...new Set(paths)].filter((path) => existsSync(path));
}

/** The files that OpenCode reads when started in `cwd`. Later ones win. */
export function configPaths(variables: Variables, cwd: string, generation?: Generation): string[] {
  const oldest = generation === 2 ? [] : [join(configFolder(variables), "config.json")].filter(existsSync);
  const named = variables.OPENCODE_CONFIG && resolve(cwd, variables.OPENCODE_CONFIG);
  return [...oldest, ...pathsOf("opencode", named, configFolders(variables, cwd, generation))];
}

/** A file's configuration, with its references expanded. */
export function readConfig(file: string, variables: Variables): Fields {
  try {
    return parseConfig(readText(file), file, variables);
  } catch {
    return {};
  }
}

/** Empty if `text` is not valid, which the host has already told the user. References are relative to `file`. */
export function parseConfig(text: string, file: string, variables: Variables): Fields {
  // The host's Bun can read comments by itself, which spares every start the commands' parser.
  const parser = (globalThis as { Bun?: { JSONC?: JSON } }).Bun?.JSONC ?? JSON;
  try {
    return expandReferences(fields(parser.parse(parsableText(text, file, variables))), file, variables);
  } catch {
    return {};
  }
}

/** `text` with each reference that stands outside a string replaced, and any byte order mark made a space. */
export function replaceBareReferences(text: string, replace: (reference: string) => string): string {
  return text
    .replace(/^\ufeff/, " ")
    .replace(BARE_REFERENCE, (whole, reference?: string) => (reference ? replace(reference) : whole));
}

/** The text of the file at `path`, ready for a parser of JSON with comments. */
export function parsableText(text: string, path: string, variables: Variables): string {
  return replaceBareReferences(text, (reference) => expandReferences(reference, path, variables));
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
  if (manifest && existsSync(manifest)) return parseFields(readText(manifest).trim())?.name === PLUGIN_ID;
  return hasPluginName(spec);
}

/** One item of a `plugin` or `plugins` list, in any of its three forms. */
export function readListed(entry: unknown): { readonly spec: string; readonly options: Fields } {
  const [spec, options] = isFields(entry) ? [entry.package, entry.options] : [entry].flat();
  return { spec: string(spec) ?? "", options: fields(options) };
}

/** `value` with its `{env:…}` and `{file:…}` references expanded, as OpenCode does. One that is missing is empty. */
export function expandReferences<T>(value: T, file: string, variables: Variables): T {
  const expand = (_: string, kind: string, name: string): string =>
    kind === "env" ? (variables[name] ?? "") : readText(resolve(dirname(file), expandHome(name))).trim();
  return JSON.parse(JSON.stringify(value), (_, each: unknown) =>
    typeof each === "string" ? each.replace(/\{(env|file):([^}]+)\}/g, expand) : each,
  ) as T;
}
