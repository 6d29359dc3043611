import type { Plugin } from "@opencode/plugin";
import { PROVIDER_ID, VARIANT } from "../names.ts";
import { explainStartupError, RESTART_2 } from "../startup-error.ts";
import { register } from "./catalogue.ts";

/**
 * The OpenCode 2 plugin. If this throws, the host sends the user's prompt to some other provider, so it
 * imports no package and always registers ours, whose first request then reports the error.
 */
export async function setup(context: Plugin.Context): Promise<Plugin.Cleanup> {
  const stopped = new AbortController();
  const started = await import("./hooks.ts")
    .then(async ({ start, attach }) => ({ attach, runtime: await start(context) }))
    .catch((error: unknown) => explainStartupError(error, RESTART_2));

  if (started instanceof Error) {
    await register(context, undefined);
    for (const hook of ["context", "compaction", "generate", "title"] as const) {
      await context.session.hook(hook, ({ model }) => {
        if (model.providerID === PROVIDER_ID || model.variant === VARIANT) throw started;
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
