import { PLUGIN_ID } from "../names.ts";
import { tui } from "./opencode-1.ts";
import { setup } from "./opencode-2.ts";

/** The plugin of the terminal UI. OpenCode 1 calls `tui` and OpenCode 2 calls `setup`. */
export default { id: PLUGIN_ID, tui, setup };
