export const PLUGIN_ID = "opencode-jev-router";
export const PROVIDER_ID = "jev-router";
export const PROVIDER_NAME = "Jev Router";
/** The variant that routes one of the user's own models. */
export const VARIANT = "jev";
export const OPENAI_URL = "https://api.openai.com/v1";
export const TOAST_MS = 10_000;
