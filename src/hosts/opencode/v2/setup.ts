import type { Plugin } from "@opencode/plugin";
import { modelOf } from "../../../catalogue/models.ts";
import { matchesRoute } from "../../../settings/route.ts";
import type { Fields } from "../../../values.ts";
import { PROVIDER_ID, VARIANT } from "../names.ts";
import { explainStartupError, RESTART_2, routeWhileBroken } from "../startup-error.ts";
import { register } from "./catalogue.ts";

/**
 * The OpenCode 2 plugin. If this throws, the host sends the user's prompt to some other provider, so it
 * imports no package and always registers ours, whose first request then reports the error.
 */
export async function setup(context: Plugin.Context, options: Fields): Promise<Plugin.Cleanup> {
  const stopped = new AbortController();
  const started = await import("./hooks.ts")
    .then(async ({ start, attach }) => ({ attach, runtime: await start(context, options) }))
    .catch((error: unknown) => explainStartupError(error, RESTART_2));

  if (started instanceof Error) {
    await register(context, undefined);
    const route = routeWhileBroken(started, options.route);
    for (const hook of ["context", "compaction", "generate", "title"] as const) {
      await context.session.hook(hook, ({ model }) => {
        const inRoute = matchesRoute(route, model.providerID, model.id) && modelOf(model.id);
        if (inRoute || model.providerID === PROVIDER_ID || model.variant === VARIANT) throw started;
      });
    }
    return () => {};
  }

  const { attach, runtime } = started;
  await attach(context, runtime, await register(context, runtime.settings), stopped.signal);
  return () => {
    stopped.abort();
    return runtime.close();
  };
}
