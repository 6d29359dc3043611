import { type Effort, rank } from "../../effort.ts";
import type { Outcome } from "./regression.ts";

interface Budget {
  /** What may be spent for each step. */
  readonly share: number;
  /** What a guess costs that is `short` levels under the verdict. Above the verdict, `short` is negative. */
  cost(short: number): number;
  /** How many saved waits one unit is worth, while spending is just on course. */
  readonly price: number;
}

const BUDGETS = {
  below: { share: 0.04, cost: (short) => Number(short >= 1), price: 1.5 },
  twoBelow: { share: 0.01, cost: (short) => Number(short >= 2), price: 10 },
  driftUp: { share: 0.1, cost: (short) => -short, price: 1.8 },
  // Whatever spends this one has paid for `below` already.
  driftDown: { share: 0.1, cost: (short) => short, price: 0 },
} satisfies Record<string, Budget>;

type BudgetName = keyof typeof BUDGETS;

const NAMES = Object.keys(BUDGETS) as BudgetName[];

/** How many steps there have been, how many of them were routine, and what their guesses have spent of each budget. */
export type Ledger = Record<"steps" | "routineSteps" | BudgetName, number>;

export const EMPTY_LEDGER: Readonly<Ledger> = {
  steps: 0,
  routineSteps: 0,
  below: 0,
  twoBelow: 0,
  driftUp: 0,
  driftDown: 0,
};

/** The budgets of this many steps are there from the start, since 1% of a few steps would allow no guess. */
const ADVANCE_STEPS = 200;
/** No more than this many steps' worth can be saved up, so that a good month does not pay for a bad day. */
const MAX_SAVED_STEPS = 2000;
/** A price doubles for each this many steps' worth that is spent ahead, and halves for as much saved. */
const DOUBLING_STEPS = 200;
const MIN_PRICE_FACTOR = 0.4;
/** However much is saved up, it is not spent on a guess that is less likely than this to be right. */
const MIN_PROBABILITY = 1 / 3;

function balance(ledger: Ledger, name: BudgetName): number {
  return BUDGETS[name].share * Math.max(ledger.steps, ADVANCE_STEPS) - ledger[name];
}

function worstCost(name: BudgetName, guess: Effort, verdicts: readonly Effort[]): number {
  return Math.max(...verdicts.map((verdict) => BUDGETS[name].cost(rank(verdict) - rank(guess))));
}

/** The guess with the lowest expected price, if that is less than the one wait which it saves. */
export function bestGuess(ledger: Ledger, outcomes: readonly Outcome[]): Effort | undefined {
  function expectedPrice(guess: Effort): number {
    let total = 0;
    for (const name of NAMES) {
      const { share, cost, price } = BUDGETS[name];
      const stepsAhead = ledger[name] / share - ledger.steps;
      const factor = Math.max(MIN_PRICE_FACTOR, 2 ** (stepsAhead / DOUBLING_STEPS));
      for (const { effort, probability } of outcomes)
        total += probability * price * factor * Math.max(0, cost(rank(effort) - rank(guess)));
    }
    return total;
  }
  const priced = outcomes
    .filter(({ probability }) => probability >= MIN_PROBABILITY)
    .map(({ effort }) => ({ effort, price: expectedPrice(effort) }));
  return priced.filter(({ price }) => price < 1).sort((a, b) => a.price - b.price)[0]?.effort;
}

/** Whether every budget would hold, whichever of `verdicts` came. */
export function canAfford(ledger: Ledger, guess: Effort, verdicts: readonly Effort[]): boolean {
  return NAMES.every((name) => worstCost(name, guess, verdicts) <= balance(ledger, name));
}

/** Charges a guess for the worst of `verdicts`. With a `sign` of -1, pays that back. */
export function charge(ledger: Ledger, guess: Effort, verdicts: readonly Effort[], sign: 1 | -1 = 1): void {
  for (const name of NAMES) ledger[name] += sign * worstCost(name, guess, verdicts);
}

export function countStep(ledger: Ledger, routine: boolean): void {
  ledger.steps++;
  if (routine) ledger.routineSteps++;
  for (const name of NAMES)
    ledger[name] += Math.max(0, balance(ledger, name) - BUDGETS[name].share * MAX_SAVED_STEPS);
}
