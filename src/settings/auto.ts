import * as z from "zod";
import { TIERS, type Tier } from "../auto/tiers.ts";
import { CLASSIFIER_NAMES, type ClassifierName } from "../classifiers/registry.ts";
import { integer, type Kind, oneOf } from "./kinds.ts";
import { readTable, type Table, type Values } from "./table.ts";

export const group: Kind<Readonly<Record<string, unknown>>> = {
  accepts: "an object",
  schema: z.record(z.string(), z.unknown()),
};

const modelName: Kind<string> = {
  accepts: "provider/model or provider/model#variant",
  schema: z
    .string()
    .trim()
    .regex(/^[^\s/#]+\/[^\s#]+(?:#[^\s#]+)?$/)
    .refine((name) => !/^jev-router\/gpt-auto(?:#|$)/.test(name)),
};

export const AUTO_SETTINGS = {
  models: { kind: group, about: "The model for `simple`, `medium` and `complex` prompts." },
  classifier: {
    kind: oneOf(CLASSIFIER_NAMES),
    about: "Who classifies each prompt. Default: the same as `classifier`.",
  },
  minimumConfidence: {
    kind: { accepts: "a number from 0 to 1", schema: z.number().min(0).max(1) } as Kind<number>,
    default: 0.75,
    about: "A less sure `simple` counts as `medium`.",
  },
  maxInputChars: {
    kind: integer(200, 100_000),
    default: 24_000,
    about: "The most text that the classifier sees.",
  },
  maxConcurrent: { kind: integer(1, 1000), default: 4, about: "The most prompts classified at one time." },
} as const satisfies Table;

export const AUTO_MODELS = Object.fromEntries(
  TIERS.map((tier) => [tier, { kind: modelName, about: `The model for ${tier} prompts.` }]),
) as Record<Tier, { kind: Kind<string>; about: string }>;

export interface AutoSettings extends Omit<Values<typeof AUTO_SETTINGS>, "models" | "classifier"> {
  readonly models: Values<typeof AUTO_MODELS>;
  readonly classifier: ClassifierName;
}

export function readAutoSettings(
  options: Readonly<Record<string, unknown>>,
  classifier: AutoSettings["classifier"],
): AutoSettings {
  const given = readTable(AUTO_SETTINGS, options, {}, "auto.");
  const models = readTable(AUTO_MODELS, given.models ?? {}, {}, "auto.models.");
  return { ...given, models, classifier: given.classifier ?? classifier };
}
