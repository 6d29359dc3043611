import { fileURLToPath } from "node:url";
import { errorLabel } from "../routing/notices.ts";
import { Refusal } from "../routing/refusal.ts";
import { PLUGIN_ID } from "./names.ts";

/** Why the plugin cannot work, in words that its user can act on. `restart` says how a fix takes effect. */
export function explainTrouble(error: unknown, restart: string): Refusal {
  if (error instanceof Refusal) return new Refusal(error.code, `${PLUGIN_ID}: ${error.message} ${restart}`);
  const folder = fileURLToPath(new URL("../..", import.meta.url));
  return new Refusal(
    "missing_dependencies",
    `${PLUGIN_ID} could not load (${errorLabel(error)}). Run "npm ci --omit=dev" in ${folder}. ${restart}`,
  );
}

export const RESTART_1 = "Then restart OpenCode.";
export const RESTART_2 =
  'Then run "opencode service stop": the background service keeps the environment that it started with.';
