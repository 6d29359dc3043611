import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { findPackageJSON } from "node:module";
import { join } from "node:path";
import { UserFacingError } from "../../errors.ts";
import { configFolder, pluginFolder } from "../../hosts/opencode/config/files.ts";
import { SETTINGS } from "../../settings/settings.ts";
import type { Setting } from "../../settings/table.ts";
import { fields } from "../../values.ts";
import { type HostView, modelKey, readState } from "../shared/ask-opencode.ts";
import { type Finding, fail, note, ok } from "../shared/findings.ts";
import { modelFor, RUN_INIT } from "../shared/forecast.ts";
import { programOutput } from "../shared/system.ts";
import {
  type ConfigFile,
  pluginEntry,
  readConfigFile,
  tuiPaths,
  type UserSetup,
} from "../shared/user-setup.ts";

export function checkHost(version: string | undefined, answer: HostView | UserFacingError): Finding {
  if (!(answer instanceof UserFacingError)) return ok(`OpenCode ${version}`);
  if (answer.code === "old_host") return fail(answer.message);
  if (answer.code === "host_failed")
    return fail(answer.message, 'Run "opencode" here to see the whole error.');
  const advice = version ? "" : " Install OpenCode, or pass --proxy to check the proxy.";
  return note(
    answer.message,
    `Not checked: that the plugin loads, and your agents, models and providers.${advice}`,
  );
}

export function checkPluginEntry({ entry }: UserSetup, view: HostView | undefined): Finding {
  if (!entry)
    return view?.hasPlugin
      ? ok("OpenCode loads it.")
      : note("No OpenCode configuration lists the plugin.", RUN_INIT);
  const folder = pluginFolder(entry.spec, entry.file);
  if (folder && !existsSync(folder))
    return fail(`${folder} does not exist.`, `Correct the path in ${entry.file}.`);
  if (folder && !hasDependencies(folder))
    return fail(`${folder} lacks its dependencies.`, 'Run "npm ci --omit=dev" there.');
  if (view && !view.hasPlugin)
    return fail(
      `OpenCode does not load the plugin, although ${entry.file} lists it.`,
      'Check that entry, and that OPENCODE_PURE is unset. OpenCode 1 reads no "plugins", and only the last global file\'s "plugin".',
    );
  // OpenCode 1 shows nothing for a plugin that it installs itself, whether tui.json lists it or not.
  if (view?.generation === 1 && folder && !tuiPaths().map(readConfigFile).some(pluginEntry))
    return fail(
      "No tui.json lists the plugin, so its status and /jev are missing from the screen.",
      RUN_INIT,
    );
  return ok(folder ?? "OpenCode installs it.");
}

function hasDependencies(folder: string): boolean {
  try {
    findPackageJSON("zod", join(folder, "package.json"));
    return true;
  } catch {
    return false;
  }
}

const RESTART = 'Run "opencode service stop". The next "opencode" starts it afresh.';

/** OpenCode 2's background service keeps the variables that it started with. Yields nothing if none runs. */
export async function checkService(view: HostView, { files }: UserSetup): Promise<Finding[]> {
  const { pid } = readState("service.json");
  if (view.generation !== 2 || typeof pid !== "number") return [];
  // Unlike most commands, `status` starts no service. It also tells a live one from a process that has its old id.
  if (!(await programOutput("opencode", ["service", "status"]))?.includes("://")) return [];

  const has = await environmentOf(pid);
  if (!has)
    return [
      note(
        "OpenCode's background service is running, with variables that cannot be read.",
        `If you have changed a key since it started: ${RESTART}`,
      ),
    ];
  // `opencode service set env` gives the service values of its own.
  const own = fields(readConfigFile(join(configFolder(process.env, 2), "service.json")).config.env);
  const stale = variablesInUse(view, files).filter(
    (name) => process.env[name] && !(name in own) && !has(`${name}=${process.env[name]}`),
  );
  return [
    stale.length === 0
      ? ok("The background service has the same keys as this shell.")
      : fail(
          `OpenCode's background service started before this shell's ${stale.join(", ")}, and runs without the new value.`,
          RESTART,
        ),
  ];
}

/** A test for whether a process has a `NAME=value`. macOS has no `/proc`, and Windows no `ps` either. */
async function environmentOf(pid: number): Promise<((entry: string) => boolean) | undefined> {
  const entries = await readFile(`/proc/${pid}/environ`, "utf8").catch(() => undefined);
  if (entries) return (entry) => entries.split("\0").includes(entry);
  const line = await programOutput("ps", ["eww", "-o", "command=", "-p", `${pid}`]);
  return line?.includes(" PATH=") ? (entry) => `${line.trimEnd()} `.includes(` ${entry} `) : undefined;
}

/** The plugin's own variables, those that its entry or a provider refers to, and the keys of the models in use. */
function variablesInUse(view: HostView, files: readonly ConfigFile[]): string[] {
  const ours = Object.values<Setting>(SETTINGS).flatMap(({ variable }) =>
    variable && /^(?:JEV|OPENAI)_/.test(variable) ? variable : [],
  );
  const written = JSON.stringify(
    files.map(({ config: each }) => [each.plugin, each.plugins, each.provider, each.providers]),
  );
  const referred = [...written.matchAll(/\{env:([^}]+)\}/g)].flatMap(([, name]) => name ?? []);
  const keys = view.agents.flatMap((agent) => {
    const model = modelFor(view, agent);
    return (model && view.models.get(modelKey(model))?.keyVariable) ?? [];
  });
  return [...new Set([...ours, ...referred, ...keys])];
}
