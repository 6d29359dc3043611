import { withoutScheme } from "../../../catalogue/providers.ts";
import { classifierUrl } from "../../../classifiers/registry.ts";
import type { Settings } from "../../../settings/settings.ts";
import { isFields } from "../../../values.ts";

/** Such as `apiKey`, `x-api-key` or `AWS_BEARER_TOKEN_BEDROCK`, and not `MAX_THINKING_TOKENS`. */
const KEY_NAME = /(?:key|token|secret|password|authorization|_pat)(?![a-z])|^(?:access|refresh)$/i;
/** OpenCode gives this key to its free models. Masking it would take an ordinary word out of every excerpt. */
const FREE_KEY = "public";

/** Whether any text can leave the process for a classifier. If not, no key has to be looked for. */
export function sendsText(settings: Settings): boolean {
  const names = [settings.classifier, settings.auto.classifier];
  return settings.enabled && names.some((name) => classifierUrl(name, settings) !== undefined);
}

/** The keys at any depth of a provider's settings, a stored login or the environment, found by their names. */
export function keysIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(keysIn);
  if (!isFields(value)) return [];
  return Object.entries(value).flatMap(([name, each]) => {
    if (typeof each !== "string") return keysIn(each);
    return (KEY_NAME.test(name) && each !== FREE_KEY && withoutScheme(each.trim())) || [];
  });
}

/** The key of a provider that lists these variables, as with `"env": ["GATEWAY"]`. Several also hold a region or the like. */
export function keyFromVariables(names: unknown): { readonly key: string | undefined } {
  return { key: Array.isArray(names) && names.length === 1 ? process.env[String(names[0])] : undefined };
}
