import { fileURLToPath } from "node:url";
import { errorLabel } from "../routing/notices.ts";
import { Refusal } from "../routing/refusal.ts";

/** Why the plugin could not start, in words that its user can act on. */
export function startupRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) {
    return new Refusal(error.code, `opencode-jev-router: ${error.message} Then restart OpenCode.`);
  }
  const folder = fileURLToPath(new URL("../..", import.meta.url));
  return new Refusal(
    "missing_dependencies",
    `opencode-jev-router could not load (${errorLabel(error)}). Run "npm ci --omit=dev" in ${folder}, then restart OpenCode.`,
  );
}
