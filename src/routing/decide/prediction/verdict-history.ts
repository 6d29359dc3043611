import type { Verdict } from "../../classifier/effort-question.ts";
import { type Effort, rank } from "../../effort.ts";
import type { Trigger } from "../../evidence/trigger.ts";
import type { VerdictHistory } from "../../lineage/lineage.ts";

/** What the predictor made of a step. */
export interface Forecast {
  readonly trigger: Trigger;
  /** The effort that it was sure enough of. It counts even if the step waited, so that trust can return. */
  readonly guess: Effort | undefined;
}

const KEPT_VERDICTS = 4;
const FADE = 0.95;
/** Reached by three shortfalls close together, or by about one guess in ten falling short. */
const TOO_MANY_SHORTFALLS = 2.5;

const EMPTY: VerdictHistory = { efforts: [], confidence: null, byTrigger: {}, shortfalls: 0 };

export function mayBeGuessed({ behind, shortfalls }: VerdictHistory): boolean {
  return !behind && shortfalls < TOO_MANY_SHORTFALLS;
}

/** The history after one more step. A guess counts as short until a verdict shows otherwise. */
export function extendHistory(
  history: VerdictHistory = EMPTY,
  { trigger, guess }: Forecast,
  verdict: Verdict | undefined,
): VerdictHistory {
  let { shortfalls } = history;
  if (guess) shortfalls = verdict && rank(guess) >= rank(verdict.effort) ? shortfalls * FADE : shortfalls + 1;
  shortfalls = Math.floor(shortfalls * 100) / 100;
  if (!verdict) return { ...history, shortfalls, behind: true };
  return {
    efforts: [verdict.effort, ...history.efforts].slice(0, KEPT_VERDICTS),
    confidence: verdict.confidence,
    byTrigger: { ...history.byTrigger, [trigger]: verdict.effort },
    shortfalls,
  };
}
