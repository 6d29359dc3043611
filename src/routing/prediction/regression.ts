import { type Effort, rank } from "../effort.ts";
import type { StepEvidence } from "../evidence/summarise-step.ts";
import type { VerdictHistory } from "../lineage/lineage.ts";

// A multinomial logistic regression, trained one step at a time with AdaGrad.

/** By feature: its weight, and the sum of its squared gradients, which slows its learning. */
export type Weights = Record<string, readonly [weight: number, squares: number]>;

/** One verdict that the classifier may give. */
export interface Outcome {
  readonly effort: Effort;
  readonly features: readonly (readonly [name: string, value: number])[];
  readonly probability: number;
}

const LEARNING_RATE = 0.15;
const FIRST_SQUARES = 0.5;
/** The sum of squares is capped, so that learning never stops and a changed classifier is followed. */
const MAX_SQUARES = 25;

/** Before anything is learned: verdicts tend to repeat, and the ends of the scale are rare. */
const FIRST_WEIGHTS: Readonly<Record<string, number>> = {
  none: -1.5,
  medium: -0.5,
  xhigh: -1.5,
  max: -3,
  "same as last": 0.3,
  "same as last for this trigger": 0.7,
  "share of recent": 0.7,
};

/** What speaks for or against `effort` being the verdict. Features that name no effort are shared by all. */
function featuresOf(effort: Effort, step: StepEvidence, history: VerdictHistory): Outcome["features"] {
  const { trigger, outputChars, calls } = step;
  const { efforts, confidence, byTrigger, lastTrigger } = history;
  const [last] = efforts;
  const kinds = [...new Set(calls.flatMap((call) => (call.latest ? call.kinds : [])))].sort();
  // About -1 for a line of output, and 1 for a long file.
  const size = (Math.log10(outputChars + 10) - 3) / 1.2;
  const sureness = 4 * ((confidence ?? 0.6) - 0.6);
  const level = (rank(effort) - rank("medium")) / 2;
  return [
    [effort, 1],
    [`${effort} for ${trigger}`, 1],
    [`${effort} after ${last}`, 1],
    [`${effort} after a ${lastTrigger} step`, 1],
    [`${effort} for calls that ${kinds}`, 1],
    [`${effort} for a second step`, Number(efforts.length === 1)],
    [`level by size of ${trigger}`, level * size],
    ["same as last", Number(effort === last)],
    ["same as last, by sureness", Number(effort === last) * sureness],
    ["same as last for this trigger", Number(effort === byTrigger[trigger])],
    ["share of recent", efforts.filter((each) => each === effort).length / Math.max(1, efforts.length)],
  ];
}

export function estimate(
  weights: Weights,
  allowed: readonly Effort[],
  step: StepEvidence,
  history: VerdictHistory,
): Outcome[] {
  const scored = allowed.map((effort) => {
    const features = featuresOf(effort, step, history);
    const score = features.reduce(
      (sum, [name, value]) => sum + value * (weights[name]?.[0] ?? FIRST_WEIGHTS[name] ?? 0),
      0,
    );
    return { effort, features, odds: Math.exp(score) };
  });
  const total = scored.reduce((sum, { odds }) => sum + odds, 0);
  return scored.map(({ effort, features, odds }) => ({ effort, features, probability: odds / total }));
}

export function train(weights: Weights, outcomes: readonly Outcome[], verdict: Effort): void {
  const gradients = new Map<string, number>();
  for (const { effort, features, probability } of outcomes) {
    const error = Number(effort === verdict) - probability;
    for (const [name, value] of features) gradients.set(name, (gradients.get(name) ?? 0) + error * value);
  }
  for (const [name, gradient] of gradients) {
    const [weight, before] = weights[name] ?? [FIRST_WEIGHTS[name] ?? 0, FIRST_SQUARES];
    const squares = Math.min(MAX_SQUARES, before + gradient ** 2);
    weights[name] = [weight + (LEARNING_RATE * gradient) / Math.sqrt(squares), squares];
  }
}
