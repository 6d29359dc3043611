import type { Classifier } from "../routing/classifier/classifier.ts";
import type { Service } from "./service.ts";

/** The settings that say where each classifier runs. */
export interface ClassifierSettings {
  readonly jevBaseUrl: string;
  readonly jevApiKey: string | undefined;
  readonly jevModel: string | undefined;
  readonly openaiBaseUrl: string;
  readonly openaiApiKey: string | undefined;
}

interface ClassifierEntry {
  /** Where it runs, unless it is built in. `missingKey` is the error for a remote one that has no key. */
  service?(settings: ClassifierSettings): Omit<Service, "fetch"> & { readonly missingKey: string };
  /** Each is imported only if it is used, since the plugin loads on every start. */
  load(service: Service, settings: ClassifierSettings): Promise<Classifier>;
}

/** To add a classifier, add its file and a row here. */
const CLASSIFIERS = {
  jev: {
    service: ({ jevBaseUrl, jevApiKey }) => ({
      baseUrl: jevBaseUrl,
      apiKey: jevApiKey,
      missingKey: 'The jev classifier needs jevApiKey (JEV_API_KEY). Set it, or set classifier to "rules".',
    }),
    load: async (service, { jevModel }) =>
      (await import("./system-one.ts")).createSystemOne(service, jevModel),
  },
  openai: {
    service: ({ openaiBaseUrl, openaiApiKey }) => ({
      baseUrl: openaiBaseUrl,
      apiKey: openaiApiKey,
      missingKey: "The openai classifier needs openaiApiKey (OPENAI_API_KEY).",
    }),
    load: async (service) => (await import("./decisions.ts")).createDecisions(service),
  },
  rules: { load: async () => (await import("./rules.ts")).rules },
} satisfies Record<string, ClassifierEntry>;

export type ClassifierName = keyof typeof CLASSIFIERS;

export const CLASSIFIER_NAMES = Object.keys(CLASSIFIERS) as [ClassifierName, ...ClassifierName[]];

export function classifierService(
  name: ClassifierName,
  settings: ClassifierSettings,
): ReturnType<NonNullable<ClassifierEntry["service"]>> | undefined {
  const entry: ClassifierEntry = CLASSIFIERS[name];
  return entry.service?.(settings);
}

/** Where a classifier runs, unless it is built in. */
export function classifierUrl(name: ClassifierName, settings: ClassifierSettings): string | undefined {
  return classifierService(name, settings)?.baseUrl;
}

export function loadClassifier(
  name: ClassifierName,
  settings: ClassifierSettings,
  fetch: Service["fetch"],
): Promise<Classifier> {
  const { baseUrl = "", apiKey } = classifierService(name, settings) ?? {};
  return CLASSIFIERS[name].load({ baseUrl, apiKey, fetch }, settings);
}
