// OpenCode 2.1 ignores `exports` in a local folder, and looks for this file.
export { default } from "./src/hosts/opencode/plugin.ts";
