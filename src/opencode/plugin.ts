import type { PluginModule } from "@opencode-ai/plugin";
import { server } from "./v1/server.ts";

export default { id: "opencode-jev-router", server } satisfies PluginModule;
