import { clamp, EFFORTS, type Effort, rank } from "../../effort.ts";
import type { StepEvidence } from "../../evidence/summarise-step.ts";
import type { VerdictHistory } from "../../lineage/lineage.ts";
import { STARTING_WEIGHTS } from "./starting-weights.ts";

// A multinomial logistic regression, trained one step at a time with AdaGrad.

/** By feature: its weight, and the sum of its squared gradients, which slows its learning. */
export type Weights = Record<string, readonly [weight: number, squares: number]>;

type Feature = readonly [name: string, value: number];

/** One verdict that the classifier may give. */
export interface Outcome {
  readonly effort: Effort;
  readonly features: readonly Feature[];
  readonly probability: number;
}

const LEARNING_RATE = 0.15;
const FIRST_SQUARES = 2;
/** The sum of squares is capped, so that learning never stops and a changed classifier is followed. */
const MAX_SQUARES = 25;

/** A name such as "after low: high" is a row of the starting weights and its column. */
function startingWeight(name: string): number {
  const [row = "", effort] = name.split(": ");
  return STARTING_WEIGHTS[row]?.[effort ? rank(effort as Effort) : 0] ?? 0;
}

/** What speaks for or against `effort`. Features that name no effort are shared by all. */
function featuresOf(
  effort: Effort,
  allowed: readonly Effort[],
  { trigger, outputChars, calls }: StepEvidence,
  { efforts, confidence, byTrigger }: VerdictHistory,
): Feature[] {
  const [last] = efforts;
  const latest = calls.filter((call) => call.latest);
  const kinds = [...new Set(latest.flatMap((call) => call.kinds))].sort();
  const shortest = latest.reduce((least, call) => Math.min(least, call.outputChars), outputChars);
  // About -1 for a line of output, and 1 for a long file.
  const size = (Math.log10(shortest + 10) - 3) / 1.2;
  const side = Math.sign(rank(effort) - rank("medium"));
  const repeats = (verdict: Effort | undefined): number =>
    Number(verdict !== undefined && clamp(verdict, allowed) === clamp(effort, allowed));
  return [
    [`always: ${effort}`, 1],
    [`for calls that ${kinds}: ${effort}`, 1],
    [`after ${last}: ${effort}`, 1],
    [`for a second step: ${effort}`, Number(efforts.length === 1)],
    ["higher for more calls", (side * Math.log2(latest.length || 1)) / 2],
    ["higher if no output is short", side * size],
    ["repeats recent verdicts", efforts.reduce((sum, each, age) => sum + repeats(each) * 0.7 ** age, 0) / 2],
    ["repeats a sure verdict", repeats(last) * 4 * ((confidence ?? 0.6) - 0.6)],
    ["repeats the last for this trigger", repeats(byTrigger[trigger])],
  ];
}

/**
 * A verdict at an end of `allowed` also stands for every effort beyond it, which was not on offer. So the whole
 * scale is scored and then folded into the range, and conversations with different ranges can share weights.
 */
export function estimate(
  weights: Weights,
  allowed: readonly Effort[],
  step: StepEvidence,
  history: VerdictHistory,
): Outcome[] {
  const scale = EFFORTS.map((effort) => {
    const features = featuresOf(effort, allowed, step, history);
    const terms = features.map(([name, value]) => value * (weights[name]?.[0] ?? startingWeight(name)));
    return { verdict: clamp(effort, allowed), features, odds: Math.exp(terms.reduce((a, b) => a + b)) };
  });
  const oddsOf = (some: typeof scale): number => some.reduce((sum, { odds }) => sum + odds, 0);
  return allowed.map((effort) => {
    const folded = scale.filter(({ verdict }) => verdict === effort);
    const features = folded.flatMap(({ features, odds }) =>
      features.map(([name, value]): Feature => [name, (value * odds) / oddsOf(folded)]),
    );
    return { effort, features, probability: oddsOf(folded) / oddsOf(scale) };
  });
}

/** By feature: how a rise in its weight would change the logarithm of the verdict's probability. */
export function gradientsOf(outcomes: readonly Outcome[], verdict: Effort): Map<string, number> {
  const gradients = new Map<string, number>();
  for (const { effort, features, probability } of outcomes) {
    const error = Number(effort === verdict) - probability;
    for (const [name, value] of features) gradients.set(name, (gradients.get(name) ?? 0) + error * value);
  }
  return gradients;
}

export function train(weights: Weights, gradients: ReadonlyMap<string, number>): void {
  for (const [name, gradient] of gradients) {
    const [weight, before] = weights[name] ?? [startingWeight(name), FIRST_SQUARES];
    const squares = Math.min(MAX_SQUARES, before + gradient ** 2);
    weights[name] = [weight + (LEARNING_RATE * gradient) / Math.sqrt(squares), squares];
  }
}
