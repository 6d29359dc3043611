import type { PromptEvidence } from "../auto/tiers.ts";
import type { Evidence } from "./evidence/gather-evidence.ts";

/** One multiple-choice question. The order of the choices matters to Jev, which leans to the first. */
export type Question = {
  readonly instructions: string;
  readonly choices: Readonly<Record<string, string>>;
} & (
  | { readonly name: "effort"; readonly state: Evidence }
  | { readonly name: "tier"; readonly state: PromptEvidence }
);

export interface Answer {
  readonly choice: string;
  readonly confidence: number | null;
}

export const CLASSIFIERS = ["jev", "openai", "rules"] as const;

export type ClassifierName = (typeof CLASSIFIERS)[number];

export interface Classifier {
  readonly name: ClassifierName;
  /** Differs between classifiers that may answer differently. Holds no credential. */
  readonly id: string;
  /** One attempt. Rejects with a `ClassifierError`, or with anything once `signal` aborts. */
  ask(question: Question, signal: AbortSignal): Promise<Answer>;
}

export const ERROR_CATEGORIES = [
  "auth",
  "rate_limit",
  "blocked",
  "http_4xx",
  "http_5xx",
  "connection",
  "unknown",
] as const;

export type ErrorCategory = (typeof ERROR_CATEGORIES)[number];

interface ErrorTraits {
  /** Another attempt may succeed, after this many milliseconds. */
  readonly retryInMs?: number | undefined;
  /** The service works, but would not take this one request's content. */
  readonly content?: boolean;
}

/** Carries no text from the service, whose errors can quote the request. */
export class ClassifierError extends Error {
  override readonly name = "ClassifierError";
  readonly category: ErrorCategory | "invalid_output";
  readonly traits: ErrorTraits;

  constructor(category: ClassifierError["category"], traits: ErrorTraits = {}) {
    super(`The classifier failed: ${category}`);
    this.category = category;
    this.traits = traits;
  }
}
