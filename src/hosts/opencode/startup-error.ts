import { errorLabel, UserFacingError } from "../../errors.ts";
import { PACKAGE_ROOT } from "../../settings/paths.ts";
import type { Route } from "../../settings/route.ts";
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

/**
 * The models that report a start-up error in place of a reply. A wrong setting is shown at once, as the user
 * has just made it. A broken installation must not stop the user's own models, which work without it.
 */
export function routeWhileBroken(error: unknown, given: unknown): Route {
  if (!(error instanceof UserFacingError) || error.code === "missing_dependencies") return false;
  return Array.isArray(given) ? given.map(String) : Boolean(given);
}

/** Whether a finished request is one that the router could edit. A login may sign it, or send it to another API. */
export async function isOnRoutedWire(
  provider: string,
  { url, headers }: { readonly url: string | URL; readonly headers: Headers },
): Promise<boolean> {
  // The wires need packages. Without those, only a model that was picked for routing by name gets here.
  const wires = await import("../../wires/registry.ts").catch(() => undefined);
  const hints = { provider, credential: headers.get("authorization") };
  return !wires || wires.createEndpoints()(new URL(url), hints) !== undefined;
}
