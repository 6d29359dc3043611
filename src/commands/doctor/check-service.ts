import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { SETTINGS } from "../../settings/settings.ts";
import type { Setting } from "../../settings/table.ts";
import { fields } from "../../values.ts";
import { modelFor } from "../shared/forecast.ts";
import { servicePid } from "../shared/host/saved-state.ts";
import { type HostView, modelKey } from "../shared/host/view.ts";
import { type ConfigFile, configFolder, readConfigFile } from "../shared/opencode-config.ts";
import { programOutput } from "../shared/program-output.ts";
import { type Finding, fail, note, ok } from "./finding.ts";

const RESTART = 'Run "opencode service stop". The next "opencode" starts it afresh.';

/** OpenCode 2's background service keeps the variables that it started with. Yields nothing if none runs. */
export async function checkService(
  view: HostView,
  files: readonly ConfigFile[],
): Promise<Finding | undefined> {
  const pid = view.generation === 2 ? servicePid() : undefined;
  // Unlike most commands, `status` starts no service. It also tells a live one from a process that has its old id.
  if (pid === undefined || !(await programOutput("opencode", ["service", "status"]))?.includes("://"))
    return undefined;

  const has = await environmentOf(pid);
  if (!has)
    return note(
      "OpenCode's background service is running, with variables that cannot be read.",
      `If you have changed a key since it started: ${RESTART}`,
    );
  // `opencode service set env` gives the service values of its own.
  const own = fields(readConfigFile(join(configFolder(process.env), "service.json")).config.env);
  const stale = variablesInUse(view, files).filter(
    (name) => process.env[name] && !(name in own) && !has(`${name}=${process.env[name]}`),
  );
  return stale.length === 0
    ? ok("The background service has the same keys as this shell.")
    : fail(
        `OpenCode's background service started before this shell's ${stale.join(", ")}, and runs without the new value.`,
        RESTART,
      );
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
    return (model && view.models?.get(modelKey(model))?.keyVariable) ?? [];
  });
  return [...new Set([...ours, ...referred, ...keys])];
}
