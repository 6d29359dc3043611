import { UNMASKED } from "../redaction/unmasked.ts";
import type { Classifier, ClassifierName } from "../routing/classifier.ts";
import type { Redactor } from "../routing/evidence/redactor.ts";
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
export async function loadRedactor(settings: Settings, hostKeys: () => Iterable<string>): Promise<Redactor> {
  if (settings.classifier === "rules" && settings.auto.classifier === "rules") return UNMASKED;
  const { createRedactor } = await import("../redaction/redactor.ts");
  const keys = [
    settings.jevApiKey,
    settings.openaiApiKey,
    settings.upstreamApiKey,
    process.env.OPENAI_API_KEY,
  ];
  return createRedactor(() => [...keys, ...hostKeys()]);
}
