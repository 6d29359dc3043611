export const PLUGIN_ID = "opencode-jev-router";
export const PROVIDER_ID = "jev-router";
export const PROVIDER_NAME = "Jev Router";
/** The variant that routes one of the user's own models. */
export const VARIANT = "jev";
export const OPENAI_URL = "https://api.openai.com/v1";
export const TOAST_MS = 10_000;

/** What may follow the package's name: a version, `.git`, a branch, or one of its own entry files. */
const AFTER_NAME = String.raw`(?:-v?\d[^/\\]*|\.git|\.tgz)?(?:[@#].*|(?:[/\\](?:server|tui|src[/\\].*plugin)\.ts)?[/\\]?)`;

/** Whether a plugin spec names this package, and not `opencode-jev-router-extras` or a file that is named after it. */
export function hasPluginName(spec: string): boolean {
  return new RegExp(String.raw`(?:^|[/\\:])${PLUGIN_ID}${AFTER_NAME}$`).test(spec);
}
