import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "./programs.ts";

/** The commit of each released version whose conversations must go on. */
export const RELEASES = { "0.1.0": "5d25132", "0.2.0": "8d1d2a9" };

/** False in a shallow clone or an archive. */
export const hasHistory = (commit) =>
  spawnSync("git", ["cat-file", "-e", commit], { cwd: ROOT }).status === 0;

/** The folder of a released version, which is installed under `.cache/released` at first use. */
export function released(commit) {
  const folder = join(ROOT, ".cache", "released", commit);
  if (!existsSync(folder)) {
    mkdirSync(dirname(folder), { recursive: true });
    const staging = mkdtempSync(`${folder}-`);
    execFileSync("tar", ["-x", "-C", staging], {
      input: execFileSync("git", ["archive", commit], { cwd: ROOT, maxBuffer: 1 << 28 }),
    });
    execFileSync("npm", ["ci", "--omit=dev", "--ignore-scripts", "--loglevel=error"], { cwd: staging });
    renameSync(staging, folder);
  }
  return folder;
}
