import { errorLabel, UserFacingError } from "../../errors.ts";
import { PACKAGE_ROOT } from "../../package-root.ts";
import { PLUGIN_ID } from "./names.ts";

/** Why the plugin cannot work, in words that its user can act on. `restart` says how a fix takes effect. */
export function explainStartupError(error: unknown, restart: string): UserFacingError {
  if (error instanceof UserFacingError)
    return new UserFacingError(error.code, `${PLUGIN_ID}: ${error.message} ${restart}`);
  return new UserFacingError(
    "missing_dependencies",
    `${PLUGIN_ID} could not load (${errorLabel(error)}). Run "npm ci --omit=dev" in ${PACKAGE_ROOT}. ${restart}`,
  );
}

export const RESTART_1 = "Then restart OpenCode.";
export const RESTART_2 =
  'Then run "opencode service stop": the background service keeps the environment that it started with.';
