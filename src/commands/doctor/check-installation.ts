import { existsSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { join } from "node:path";
import { array } from "../../values.ts";
import type { Reading } from "../shared/host/read-view.ts";
import type { HostView } from "../shared/host/view.ts";
import { isTooOld, OLDEST_HOST } from "../shared/host-version.ts";
import {
  isGlobal,
  isOurs,
  loadedPlugins,
  pluginEntry,
  pluginFolder,
  readConfigFile,
  tuiPaths,
} from "../shared/opencode-config.ts";
import type { UserSetup } from "../shared/user-setup.ts";
import { type Finding, fail, note, ok } from "./finding.ts";

const RUN_INIT = 'Run the command "init".';

export function checkHost(version: string | undefined, { trouble }: Reading): Finding {
  if (version && isTooOld(version))
    return fail(`OpenCode ${version} is too old.`, `Run "opencode upgrade" to get ${OLDEST_HOST} or later.`);
  if (!trouble) return ok(`OpenCode ${version}`);
  if (trouble.code === "host_failed")
    return fail(trouble.message, 'Run "opencode" here to see the whole error.');
  const advice = version ? "" : " Install OpenCode, or pass --proxy to check the proxy.";
  return note(
    trouble.message,
    `Only the files were read, which do not tell what your logins offer.${advice}`,
  );
}

export function checkEntry({ entry, files }: UserSetup, { pluginOptions, generation }: HostView): Finding {
  if (!entry)
    return pluginOptions
      ? ok("OpenCode loads it.")
      : note("No OpenCode configuration lists the plugin.", RUN_INIT);
  const folder = pluginFolder(entry.spec, entry.file);
  if (folder && !existsSync(folder))
    return fail(`${folder} does not exist.`, `Correct the path in ${entry.file}.`);
  if (folder && !hasDependencies(folder))
    return fail(`${folder} lacks its dependencies.`, 'Run "npm ci --omit=dev" there.');
  if (pluginOptions) return ok(folder ?? "OpenCode installs it.");
  return loadedPlugins(files, generation).some(isOurs)
    ? fail(
        "OpenCode could not load the plugin.",
        `Check its entry in ${entry.file}, and that OPENCODE_PURE is unset.`,
      )
    : fail(`OpenCode ${generation} does not read the list in ${entry.file} that has the plugin.`, RUN_INIT);
}

function hasDependencies(folder: string): boolean {
  try {
    findPackageJSON("zod", join(folder, "package.json"));
    return true;
  } catch {
    return false;
  }
}

/** What only OpenCode 1 gets wrong in silence. */
export function checkOpenCode1Files(
  { entry, files }: UserSetup,
  { generation, pluginOptions }: HostView,
): Finding[] {
  if (generation !== 1 || !entry || !pluginOptions) return [];
  const findings: Finding[] = [];
  // It shows nothing for a plugin that it installs itself, whether tui.json lists it or not.
  if (
    pluginFolder(entry.spec, entry.file) &&
    !tuiPaths(process.env, process.cwd()).map(readConfigFile).some(pluginEntry)
  )
    findings.push(
      fail("No tui.json lists the plugin, so its status and /jev are missing from the screen.", RUN_INIT),
    );

  const [last, ...earlier] = files
    .filter((file) => isGlobal(file) && file.config.plugin !== undefined)
    .reverse();
  const hidden = earlier.find(({ config }) => array(config.plugin).length > 0);
  if (last && hidden)
    findings.push(
      note(`The plugins in ${last.path} hide those in ${hidden.path}.`, "To load both, make them one list."),
    );
  return findings;
}
