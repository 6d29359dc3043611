import { spawnSync } from "node:child_process";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "jsonc-parser";
import { UserFacingError } from "../../errors.ts";
import { formatName, type ModelName } from "../../hosts/opencode/model-names.ts";
import { PACKAGE_ROOT } from "../../package-root.ts";
import { expandHome } from "../../settings/kinds.ts";
import type { Variables } from "../../settings/table.ts";
import { type Fields, fields, merge } from "../../values.ts";
import {
  type ConfigFile,
  configFolder,
  configPaths,
  folderOf,
  pluginEntry,
  readConfigFile,
} from "../shared/opencode-config.ts";
import { outsideRepository } from "./git.ts";
import type { Command } from "./run-process.ts";

export interface Host {
  readonly version: string;
  /** The `model` of the user's configuration. */
  readonly model: unknown;
  /** The command for one agent, with `options` laid over the user's plugin options. */
  agent(model: ModelName, options: Fields, prompt: string): Command;
}

function versionOf(program: string, env: Variables): string {
  const { stdout } = spawnSync(program, ["--version"], { env, encoding: "utf8", timeout: 60_000 });
  const version = /\d+\.\d+\.\d+/.exec(stdout ?? "")?.[0];
  if (version) return version;
  throw new UserFacingError(
    "no_host",
    `"${program} --version" gave no version. Install OpenCode, or pass --opencode.`,
  );
}

/** References stay references, so that their keys are not copied, but must resolve from another folder. */
function anchored({ path, config, text }: ConfigFile): ConfigFile {
  const anchor = (_: string, name: string): string => `{file:${resolve(dirname(path), expandHome(name))}}`;
  const moved: Fields = JSON.parse(JSON.stringify(config), (_, each: unknown) =>
    typeof each === "string" ? each.replace(/\{file:([^}]+)\}/g, anchor) : each,
  );
  return { path, text, config: moved };
}

/**
 * A later entry replaces the user's own only if the two are spelled alike. OpenCode 1 turns a path in a file
 * into a URL before it compares, but not a path in a variable, and would then load the plugin twice.
 */
function sameSpec(spec: string, file: string): string {
  const folder = folderOf(spec, file);
  if (!folder || spec.startsWith("file://")) return spec;
  return pathToFileURL(spec.startsWith("/") ? spec : folder).href;
}

/** The user's OpenCode, with their configuration and login. What an arm changes goes in a variable, not a file. */
export function findHost(given: string, variables: Variables, cwd: string): Host {
  const program = /[/\\]/.test(given) ? resolve(cwd, expandHome(given)) : given;
  const version = versionOf(program, variables);
  const files = configPaths(variables, cwd).map((path) => anchored(readConfigFile(path)));
  const entry = files.flatMap((file) => {
    const found = pluginEntry(file);
    return found ? { options: found.options, spec: sameSpec(found.spec, file.path) } : [];
  });
  const { spec, options: own } = entry.at(-1) ?? { spec: pathToFileURL(PACKAGE_ROOT).href, options: {} };

  // An attempt runs outside the user's project, where OpenCode would miss that project's providers.
  const local = files.filter(({ path }) => dirname(path) !== configFolder(variables));
  const providers = local.map(({ config: { provider, providers } }) => ({
    ...(provider ? { provider } : {}),
    ...(providers ? { providers } : {}),
  }));
  const inline = merge(...providers, fields(parse(variables.OPENCODE_CONFIG_CONTENT ?? "")));
  const paths = ["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"].flatMap((name) =>
    variables[name] ? [[name, resolve(cwd, variables[name])]] : [],
  );

  return {
    version,
    model: files.findLast(({ config }) => config.model)?.config.model,
    agent(model, options, prompt) {
      const others = Array.isArray(inline.plugin) ? inline.plugin : [];
      const config = { ...inline, share: "disabled", plugin: [...others, [spec, { ...own, ...options }]] };
      const choice = version.startsWith("1.")
        ? ["--model", `${model.provider}/${model.id}`, ...(model.variant ? ["--variant", model.variant] : [])]
        : ["--standalone", "--model", formatName(model)];
      return {
        program,
        // With a title given, no request is spent on making one.
        args: ["run", "--auto", "--title", "jev-router eval", ...choice],
        input: prompt,
        env: {
          ...outsideRepository(variables),
          ...Object.fromEntries(paths),
          OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
          OPENCODE_DISABLE_AUTOUPDATE: "1",
        },
      };
    },
  };
}
