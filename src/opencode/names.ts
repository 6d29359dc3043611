export const PROVIDER_ID = "jev-router";
export const PROVIDER_NAME = "Jev Router";
export const OPENAI_URL = "https://api.openai.com/v1";
