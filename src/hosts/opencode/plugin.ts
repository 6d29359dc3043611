import type { Plugin } from "@opencode/plugin";
import type { PluginModule } from "@opencode-ai/plugin";
import type { Fields } from "../../values.ts";
import { PLUGIN_ID } from "./names.ts";

/** A missing package must not stop the plugin from loading, since it could then not report that. */
function fullOptions(given: Fields, generation: 1 | 2): Promise<Fields> {
  return import("./config/project-options.ts").then(
    ({ withGlobalOptions }) => withGlobalOptions(given, process.env, generation),
    () => given,
  );
}

/** OpenCode 1 calls `server` and OpenCode 2 calls `setup`. Each loads only its own half. */
export default {
  id: PLUGIN_ID,
  server: async (input, options = {}) =>
    (await import("./v1/server.ts")).server(input, await fullOptions(options, 1)),
  setup: async (context) =>
    (await import("./v2/setup.ts")).setup(context, await fullOptions(context.options, 2)),
} satisfies PluginModule & Plugin.Plugin;
