import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { inheritsGlobalOptions, withGlobalOptions } from "../../hosts/opencode/config/project-options.ts";
import { formatName, type ModelName, parseName } from "../../hosts/opencode/models/names.ts";
import { expandHome } from "../../settings/paths.ts";
import { readPluginSettings, type Settings } from "../../settings/settings.ts";
import { SettingsError } from "../../settings/table.ts";
import type { Fields } from "../../values.ts";
import { expandReferences, pluginFolder } from "../shared/opencode-config.ts";
import { tell } from "../shared/terminal.ts";
import type { Destination } from "./plan-changes.ts";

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

/**
 * The options that the flags ask for. The plugin reads JEV_API_KEY by itself, and a reference to it would stop the
 * plugin wherever it is unset.
 */
export function optionsFor(flags: InitFlags, { entry }: Destination): Fields {
  const given = Object.entries({
    classifier: flags.classifier,
    jevApiKey: envReference("--jev-key-env", flags.jevKeyEnv),
    jevBaseUrl: flags.jevBaseUrl,
    upstreamBaseURL: flags.upstreamBaseUrl,
    upstreamApiKey: envReference("--upstream-key-env", flags.upstreamKeyEnv),
  }).filter(([, value]) => value !== undefined);
  const route = routeFor(flags, entry?.options, given.length > 0);
  return { ...(route !== undefined && { route }), ...Object.fromEntries(given) };
}

/** An entry that is there already gets `route` only from a plain `init`, and not along with another option. */
function routeFor(flags: InitFlags, listed: Fields | undefined, setsOthers: boolean): boolean | undefined {
  if (flags.keepModel) return listed?.route ? false : undefined;
  if (!listed) return true;
  return listed.route !== undefined || setsOthers || inheritsGlobalOptions(listed) ? undefined : true;
}

/** The settings that the entry will give. A key that is unset in this shell is taken to be set in OpenCode's. */
export function settingsWith(options: Fields, { file, entry }: Destination): Settings {
  const expanded = Object.entries({ ...entry?.options, ...options }).map(([name, written]) => {
    const value = expandReferences(written, file.path, process.env);
    return [name, value === "" ? written : value];
  });
  return readPluginSettings(withGlobalOptions(Object.fromEntries(expanded)), process.env);
}

/**
 * The spec to list for `--plugin`. A local one is made absolute, since OpenCode would look for `vendor/router` on
 * GitHub, and for `./router` beside its own file. It installs a tarball only from a `file:` spec.
 */
export function specFrom({ plugin }: InitFlags): string | undefined {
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

export function modelFrom({ model }: InitFlags): ModelName | undefined {
  if (model === undefined) return undefined;
  const name = parseName(model);
  if (!name.provider || !name.id) throw new SettingsError("--model must be written as provider/model.");
  if (name.variant === undefined) return name;
  throw new SettingsError(
    `--model takes no variant, since OpenCode does not always apply one there. Pass ${formatName({ ...name, variant: undefined })}.`,
  );
}
