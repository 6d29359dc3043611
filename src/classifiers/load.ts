import type { Classifier, ClassifierName } from "../routing/classifier.ts";
import type { FindSecrets } from "../routing/excerpt.ts";
import type { Settings } from "../settings/settings.ts";
import { createDecisions } from "./decisions.ts";
import { rules } from "./rules.ts";
import type { Service } from "./service.ts";

/** Where a classifier runs, unless it is embedded. */
export function classifierUrl(name: ClassifierName, settings: Settings): string | undefined {
  return { jev: settings.jevBaseUrl, openai: settings.openaiBaseUrl, rules: undefined }[name];
}

export async function loadClassifier(
  name: ClassifierName,
  settings: Settings,
  fetch: Service["fetch"],
): Promise<Classifier> {
  const baseUrl = classifierUrl(name, settings);
  if (baseUrl === undefined) return rules;
  if (name === "openai") return createDecisions({ baseUrl, apiKey: settings.openaiApiKey, fetch });
  const { createSystemOne } = await import("./system-one.ts");
  return createSystemOne({ baseUrl, apiKey: settings.jevApiKey, fetch }, settings.jevModel);
}

/** The secret rules take a while to load, and are needed only if text is going to leave the process. */
export async function loadFindSecrets(
  settings: Settings,
  hostKeys: () => Iterable<string>,
): Promise<FindSecrets> {
  if (settings.classifier === "rules" && settings.auto.classifier === "rules") return () => [];
  const { createFindSecrets } = await import("./secrets.ts");
  const keys = [
    settings.jevApiKey,
    settings.openaiApiKey,
    settings.upstreamApiKey,
    process.env.OPENAI_API_KEY,
  ];
  return createFindSecrets(() => [...keys, ...hostKeys()]);
}
