import { execaSync } from "execa";
import type { Variables } from "../../settings/paths.ts";

/** A git hook sets GIT_DIR and the like, which would point every git command at the user's own repository. */
export function withoutGitLocation(variables: Variables): Variables {
  const locating = /^GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY)$/;
  return Object.fromEntries(Object.entries(variables).filter(([name]) => !locating.test(name)));
}

export function git(cwd: string, args: readonly string[], variables: Variables = {}): string {
  const env = { ...withoutGitLocation(process.env), ...variables };
  return execaSync("git", args, { cwd, env, extendEnv: false }).stdout.trim();
}
