import { UserFacingError } from "../../../errors.ts";
import { isTooOld } from "../host-version.ts";
import { type Generation, readConfigFiles } from "../opencode-config.ts";
import { viewFromFiles } from "./from-files.ts";
import { viewFromOpenCode1 } from "./from-opencode-1.ts";
import { viewFromOpenCode2 } from "./from-opencode-2.ts";
import { withPrivateServer } from "./private-server.ts";
import type { HostView } from "./view.ts";

export interface Reading {
  readonly view: HostView;
  /** Why the view comes from the files alone. Its code is `host_failed` if OpenCode itself reported an error. */
  readonly trouble?: UserFacingError;
}

/** Development builds call themselves 0.0.0, and could be either. */
export function generationOf(version: string | undefined): Generation | undefined {
  if (version === undefined || version === "0.0.0") return undefined;
  return Number.parseInt(version, 10) < 2 ? 1 : 2;
}

/** Asks OpenCode how it sees the set-up, or failing that reads the files. No model is called. */
export async function readView(version: string | undefined, program = "opencode"): Promise<Reading> {
  const generation = generationOf(version);
  const fromFiles = (code: string, message: string): Reading => ({
    view: viewFromFiles(readConfigFiles(), generation),
    trouble: new UserFacingError(code, message),
  });
  if (!version) return fromFiles("no_host", "No opencode is on PATH.");
  if (!generation || isTooOld(version)) return fromFiles("no_host", `OpenCode ${version} cannot be asked.`);
  try {
    const read = generation === 1 ? viewFromOpenCode1 : viewFromOpenCode2;
    return { view: await withPrivateServer(program, generation, read) };
  } catch (error) {
    if (!(error instanceof UserFacingError)) throw error;
    const what = error.code === "host_failed" ? "does not start here" : "could not be asked";
    return fromFiles(error.code, `OpenCode ${version} ${what} (${error.message}).`);
  }
}
