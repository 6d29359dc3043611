import { fields } from "../../../values.ts";
import type { Effort } from "../../effort.ts";
import type { StepEvidence } from "../../evidence/summarise-step.ts";
import type { VerdictHistory } from "../../lineage/lineage.ts";
import type { KeyValueStore } from "../../lineage/store.ts";
import { bestGuess, canAfford, charge, countStep, EMPTY_LEDGER, type Ledger } from "./budgets.ts";
import { estimate, gradientsOf, train, type Weights } from "./regression.ts";
import { type Forecast, mayBeGuessed } from "./verdict-history.ts";

export interface PredictionInput {
  readonly step: StepEvidence;
  readonly history: VerdictHistory | undefined;
  readonly allowed: readonly Effort[];
  /** False if the step has to wait, however sure the predictor is. */
  readonly mayGuess: boolean;
}

export interface Prediction {
  readonly forecast: Forecast;
  /** The effort to send at once. Without it, the step waits. */
  readonly effort: Effort | undefined;
  /** Learns from the step's verdict. Until then, a guess stays charged for the worst that it could be. */
  learn(verdict: Effort): void;
}

/** Guesses one classifier's verdicts. docs/how-it-works.md explains how. */
export interface Predictor {
  predict(input: PredictionInput): Promise<Prediction>;
  /** Saves what has changed. It also does so by itself, shortly after each change. */
  save(): Promise<void>;
}

/** The starting weights come from another classifier, so this many routine steps wait before any is guessed. */
const WARM_UP_STEPS = 10;
const SAVE_AFTER_MS = 2000;
const LEDGER_FIELDS = Object.keys(EMPTY_LEDGER) as (keyof Ledger)[];

export function isRoutine({ trigger }: StepEvidence): boolean {
  return trigger !== "prompt" && trigger !== "failure";
}

export function createPredictor(store: KeyValueStore, classifierId: string): Predictor {
  const key = `prediction ${classifierId}`;
  const ledger: Ledger = { ...EMPTY_LEDGER };
  /** The ledger as it was last read or written. The difference is this process's own, unsaved part. */
  let synced: Ledger = EMPTY_LEDGER;
  let weights: Weights = {};
  let loading: Promise<void> | undefined;
  let saving: Promise<void> = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;

  /** Adds what other processes have earned and spent, so that no saving is spent twice. */
  async function sync(): Promise<Weights | undefined> {
    // 0.2.0 kept `weights` here too. They are for other features, so only its ledger carries over.
    const stored = fields(await store.read(key)) as { ledger?: Ledger; learned?: Weights };
    const theirs = { ...synced, ...stored.ledger };
    for (const name of LEDGER_FIELDS) ledger[name] += theirs[name] - synced[name];
    synced = theirs;
    return stored.learned;
  }

  function save(): Promise<void> {
    if (!timer) return saving;
    clearTimeout(timer);
    timer = undefined;
    saving = saving.then(async () => {
      await sync();
      synced = { ...ledger };
      await store.write(key, { ledger: synced, learned: weights });
    });
    return saving;
  }

  function saveSoon(): void {
    timer ??= setTimeout(save, SAVE_AFTER_MS).unref();
  }

  async function predict({ step, history, allowed, mayGuess }: PredictionInput): Promise<Prediction> {
    loading ??= sync().then((stored) => {
      weights = stored ?? weights;
    });
    await loading;

    const routine = history !== undefined && isRoutine(step);
    const outcomes = routine ? estimate(weights, allowed, step, history) : [];
    const guess = ledger.routineSteps >= WARM_UP_STEPS ? bestGuess(ledger, outcomes) : undefined;
    const goes = guess && mayGuess && history && mayBeGuessed(history) && canAfford(ledger, guess, allowed);
    if (goes) {
      charge(ledger, guess, allowed);
      saveSoon();
    }
    return {
      forecast: { trigger: step.trigger, guess },
      effort: goes ? guess : undefined,
      learn(verdict) {
        if (goes) {
          charge(ledger, guess, allowed, -1);
          charge(ledger, guess, [verdict]);
        }
        countStep(ledger, routine);
        train(weights, gradientsOf(outcomes, verdict));
        saveSoon();
      },
    };
  }

  return { predict, save };
}
