import type { Plugin } from "@opencode/plugin";
import type { PluginModule } from "@opencode-ai/plugin";
import { PLUGIN_ID } from "./names.ts";
import { withGlobalOptions } from "./project-options.ts";

/** OpenCode 1 calls `server` and OpenCode 2 calls `setup`. Each loads only its own half. */
export default {
  id: PLUGIN_ID,
  server: async (input, options = {}) =>
    (await import("./v1/server.ts")).server(input, withGlobalOptions(options)),
  setup: async (context) =>
    (await import("./v2/setup.ts")).setup(context, withGlobalOptions(context.options)),
} satisfies PluginModule & Plugin.Plugin;
