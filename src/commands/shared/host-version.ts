import { programOutput } from "./program-output.ts";

export const OLDEST_HOST = "1.18.29";

/** The version of an OpenCode program, if it runs. */
export async function hostVersion(program = "opencode"): Promise<string | undefined> {
  const printed = await programOutput(program, ["--version"]);
  return /\d+\.\d+\.\d+/.exec(printed ?? "")?.[0];
}

export function isTooOld(version: string): boolean {
  // Development builds call themselves 0.0.0.
  return version !== "0.0.0" && version.localeCompare(OLDEST_HOST, "en", { numeric: true }) < 0;
}
