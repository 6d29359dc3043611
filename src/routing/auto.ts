import type { Controls } from "./decision.ts";
import { between, EFFORTS } from "./effort.ts";
import { promptOnlyEvidence } from "./evidence.ts";
import type { FindSecrets } from "./excerpt.ts";
import type { Judge, Judgement } from "./judge.ts";
import type { Notices } from "./notices.ts";
import { effortQuestion } from "./question.ts";
import { type Prompt, promptEvidence, type Tier, tierOf, tierQuestion } from "./tiers.ts";

export interface AutoLimits {
  readonly minimumConfidence: number;
  readonly maxInputChars: number;
  readonly maxConcurrent: number;
}

export interface Weighed {
  readonly tier: Tier;
  readonly reason?: string | undefined;
  readonly judgement?: Judgement;
}

/** The two questions about a prompt, which are asked side by side so that its first step waits only once. */
export interface Weigher {
  /** Rejects only when `signal` aborts. */
  tier(prompt: Prompt, signal: AbortSignal): Promise<Weighed>;
  /** The first step's effort, before its model is known. Nothing, if that step would not ask. */
  effort(prompt: Prompt, wholeTurn: boolean): Promise<Judgement | undefined> | undefined;
}

interface Parts {
  readonly controls: Controls;
  readonly limits: AutoLimits;
  readonly tierJudge: Judge;
  readonly effortJudge: Judge;
  readonly findSecrets: FindSecrets;
  readonly notices: Notices;
}

export function createWeigher({
  controls,
  limits,
  tierJudge,
  effortJudge,
  findSecrets,
  notices,
}: Parts): Weigher {
  let running = 0;
  return {
    async tier(prompt, signal) {
      if (tierJudge.name === "rules") {
        notices.raise(
          "auto rules",
          "The built-in rules cannot weigh a prompt, so Auto always uses its medium model. Set JEV_API_KEY, or auto.classifier.",
          "info",
        );
      }
      if (running >= limits.maxConcurrent) return { tier: "medium", reason: "too_many_calls" };
      running++;
      try {
        const seen = promptEvidence(prompt, limits.maxInputChars, findSecrets);
        const judgement = await tierJudge.ask(tierQuestion(seen), signal);
        return { ...tierOf(judgement.answer, seen, limits.minimumConfidence), judgement };
      } finally {
        running--;
      }
    },
    effort({ text, earlier }, wholeTurn) {
      const allowed = between(controls.minEffort, controls.maxEffort, EFFORTS);
      if (controls.shadow || allowed.length === 1 || effortJudge.name === "rules") return undefined;
      const progress = earlier.findLast(({ by }) => by !== "user")?.text ?? "";
      return effortJudge.askInBackground(
        effortQuestion(promptOnlyEvidence(text, progress, findSecrets), allowed, wholeTurn),
      );
    },
  };
}
