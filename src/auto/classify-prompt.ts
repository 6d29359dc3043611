import { UNMASKED } from "../redaction/excerpt.ts";
import type { Classification, ClassifierClient } from "../routing/classifier/client.ts";
import { effortQuestion } from "../routing/classifier/effort-question.ts";
import { type EffortBounds, effortsWithin } from "../routing/decide/which-effort.ts";
import { promptOnlyEvidence, type Redactor } from "../routing/evidence/gather-evidence.ts";
import type { Notices } from "../routing/notices.ts";
import { type Prompt, promptEvidence, type Tier, tierOf, tierQuestion } from "./tiers.ts";

export interface AutoLimits {
  readonly minimumConfidence: number;
  readonly maxInputChars: number;
  readonly maxConcurrent: number;
}

export interface TierChoice {
  readonly tier: Tier;
  readonly reason?: string | undefined;
  readonly classification?: Classification;
}

/** The two questions about a prompt, which are asked side by side so that its first step waits only once. */
export interface PromptClassifier {
  /** Rejects only when `signal` aborts. */
  tier(prompt: Prompt, signal: AbortSignal): Promise<TierChoice>;
  /** The first step's effort, before its model is known. Nothing, if that step would not ask. */
  effort(
    prompt: Prompt,
    bounds: EffortBounds,
    wholeTurn: boolean,
  ): Promise<Classification | undefined> | undefined;
}

interface PromptClassifierParts {
  /** False where the first step may ask no classifier, or may not wait for one. */
  readonly asksAhead: boolean;
  readonly limits: AutoLimits;
  readonly tierClassifier: ClassifierClient;
  readonly effortClassifier: ClassifierClient;
  readonly redactor: Redactor;
  readonly notices: Notices;
}

export function createPromptClassifier({
  asksAhead,
  limits,
  tierClassifier,
  effortClassifier,
  redactor,
  notices,
}: PromptClassifierParts): PromptClassifier {
  let running = 0;
  return {
    async tier(prompt, signal) {
      if (tierClassifier.local) {
        notices.raise(
          "auto rules",
          "The built-in rules cannot tell how hard a prompt is, so Auto always uses its medium model. Set JEV_API_KEY, or auto.classifier.",
          "info",
        );
      }
      if (running >= limits.maxConcurrent) return { tier: "medium", reason: "too_many_calls" };
      running++;
      try {
        const evidence = promptEvidence(
          prompt,
          limits.maxInputChars,
          tierClassifier.local ? UNMASKED : redactor,
        );
        const classification = await tierClassifier.ask(tierQuestion(evidence), signal);
        return { ...tierOf(classification.answer, evidence, limits.minimumConfidence), classification };
      } finally {
        running--;
      }
    },
    effort({ text, earlier }, bounds, wholeTurn) {
      // The own effort comes with the model, so the default ceiling is applied to the verdict later.
      const allowed = effortsWithin({
        min: bounds.min ?? (bounds.max === "none" ? "none" : "low"),
        max: bounds.max,
      });
      if (!asksAhead || allowed.length === 1 || effortClassifier.local) return undefined;
      const progress = earlier.findLast(({ by }) => by !== "user")?.text ?? "";
      return effortClassifier.askInBackground(
        effortQuestion(promptOnlyEvidence(text, progress, redactor), allowed, wholeTurn),
      );
    },
  };
}
