import type { Plugin } from "@opencode/plugin";
import type { Fields } from "../../../values.ts";
import { explainStartupError, RESTART_2, routeWhileBroken } from "../startup-error.ts";
import { register } from "./catalogue.ts";
import { reportStartupError } from "./report-startup-error.ts";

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
    const route = routeWhileBroken(started, options.route);
    await reportStartupError(context, await register(context, undefined), route, started);
    return () => {};
  }

  const { attach, runtime } = started;
  await attach(context, runtime, await register(context, runtime.settings), stopped.signal);
  return () => {
    stopped.abort();
    return runtime.close();
  };
}
