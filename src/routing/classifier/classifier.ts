/** One multiple-choice question. The order of the choices matters, since some classifiers lean to the first. */
export interface Question<State extends object = object> {
  readonly name: string;
  readonly instructions: string;
  readonly choices: Readonly<Record<string, string>>;
  /** The facts to judge by, as JSON. */
  readonly state: State;
}

export interface Answer {
  readonly choice: string;
  readonly confidence: number | null;
}

export interface Classifier {
  /** Its name in the settings and the log. */
  readonly name: string;
  /** It runs in this process and answers at once, so there is no wait to save and no text to mask. */
  readonly local?: boolean;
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
  /** The account has no credit left. */
  readonly unpaid?: boolean;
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
