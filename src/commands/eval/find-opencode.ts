import { dirname, isAbsolute, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "jsonc-parser";
import { UserFacingError } from "../../errors.ts";
import { configFolder, configPaths, pluginFolder } from "../../hosts/opencode/config/files.ts";
import { inheritsGlobalOptions } from "../../hosts/opencode/config/project-options.ts";
import { formatName, type ModelName } from "../../hosts/opencode/models/names.ts";
import { expandHome, PACKAGE_ROOT, type Variables } from "../../settings/paths.ts";
import { array, type Fields, fields, merge } from "../../values.ts";
import { generationOf, hostVersion } from "../shared/ask-opencode.ts";
import { type ConfigFile, pluginEntry, readConfigFile } from "../shared/user-setup.ts";
import { withoutGitLocation } from "./git.ts";
import type { ProcessSpec } from "./run-process.ts";

export interface InstalledOpenCode {
  readonly program: string;
  readonly version: string;
  /** The command for one agent, with `options` laid over the user's plugin options. */
  agentProcess(model: ModelName, options: Fields, prompt: string): ProcessSpec;
}

/** The agent runs in another folder, where a relative `{file:…}` would break. Expanding it would copy a key. */
function withAbsoluteFileReferences({ path, config }: ConfigFile): ConfigFile {
  const anchor = (_: string, name: string): string => `{file:${resolve(dirname(path), expandHome(name))}}`;
  const moved: Fields = JSON.parse(JSON.stringify(config), (_, each: unknown) =>
    typeof each === "string" ? each.replace(/\{file:([^}]+)\}/g, anchor) : each,
  );
  return { path, config: moved };
}

/**
 * A later entry replaces the user's own only if the two are spelled alike. OpenCode 1 turns a path in a file
 * into a URL before it compares, but not a path in a variable, and would then load the plugin twice.
 */
function normalizeSpec(spec: string, file: string): string {
  const folder = pluginFolder(spec, file);
  if (!folder || spec.startsWith("file://")) return spec;
  return pathToFileURL(isAbsolute(spec) ? spec : folder).href;
}

/** The user's OpenCode, with their configuration and login. An arm's options go in a variable, so no file is edited. */
export async function findOpenCode(
  given: string,
  variables: Variables,
  cwd: string,
): Promise<InstalledOpenCode> {
  const program = /[/\\]/.test(given) ? resolve(cwd, expandHome(given)) : given;
  const version = await hostVersion(program);
  if (!version)
    throw new UserFacingError(
      "no_host",
      `"${program} --version" gave no version. Install OpenCode, or pass --opencode.`,
    );
  const generation = generationOf(version);
  const globalFolder = configFolder(variables, generation);
  const files = configPaths(variables, cwd, generation).map((path) =>
    withAbsoluteFileReferences(readConfigFile(path)),
  );
  const entries = files.flatMap((file) => pluginEntry(file) ?? []);
  const entry = entries.at(-1);
  const spec = entry ? normalizeSpec(entry.spec, entry.file) : pathToFileURL(PACKAGE_ROOT).href;
  const listed = entry?.options ?? {};
  const global = entries.findLast(({ file }) => dirname(file) === globalFolder);
  const own = inheritsGlobalOptions(listed) ? merge(global?.options, listed) : listed;

  // An attempt runs outside the user's project, where OpenCode would miss that project's providers.
  const local = files.filter(({ path }) => dirname(path) !== globalFolder);
  const providers = local.map(({ config: { provider, providers } }) => ({
    ...(provider ? { provider } : {}),
    ...(providers ? { providers } : {}),
  }));
  const inline = merge(...providers, fields(parse(variables.OPENCODE_CONFIG_CONTENT ?? "")));
  const paths = ["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"].flatMap((name) =>
    variables[name] ? [[name, resolve(cwd, variables[name])]] : [],
  );

  return {
    program,
    version,
    agentProcess(model, options, prompt) {
      const plugin = [...array(inline.plugin), [spec, { ...own, ...options }]];
      const config = { ...inline, share: "disabled", plugin };
      const choice = version.startsWith("1.")
        ? ["--model", `${model.provider}/${model.id}`, ...(model.variant ? ["--variant", model.variant] : [])]
        : ["--standalone", "--model", formatName(model)];
      return {
        program,
        // With a title given, no request is spent on making one.
        args: ["run", "--auto", "--title", "jev-router eval", ...choice],
        input: prompt,
        env: {
          ...withoutGitLocation(variables),
          // No option can turn off a comparison that a variable asks for.
          JEV_COMPARE_WITH: undefined,
          ...Object.fromEntries(paths),
          OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
          OPENCODE_DISABLE_AUTOUPDATE: "1",
        },
      };
    },
  };
}
