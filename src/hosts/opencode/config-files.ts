import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { expandHome } from "../../settings/kinds.ts";
import type { Variables } from "../../settings/table.ts";
import { readText } from "../../settings/text-file.ts";
import { type Fields, fields, isFields, parseFields, string } from "../../values.ts";
import { hasPluginName, PLUGIN_ID } from "./names.ts";

// How OpenCode reads its configuration files, as far as both the plugin and the commands need it.

/** A reference outside any string or comment, as in `"timeout": {env:WAIT}`. The other branches skip those. */
const BARE_REFERENCE = /"(?:[^"\\\n]|\\.)*"|\/\/.*|\/\*[\s\S]*?\*\/|(\{(?:env|file):[^}\n]+\})/g;

export function configFolder({ XDG_CONFIG_HOME }: Variables): string {
  return join(XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode");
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
