import { type Effort, rank } from "./effort.ts";
import type { Verdict } from "./lineage/lineage.ts";
import type { KeyValueStore } from "./lineage/store.ts";

/** How guessing "the same again" has fared in one situation. Both figures fade with each new trial. */
type Score = readonly [trials: number, cost: number];

/** What the predictor knows about one classifier and model. */
export interface TrackRecord {
  /** Whether, after the verdict `last`, guessing it again has earned its place. */
  trusts(last: Verdict): boolean;
  /** Notes that `next` followed `last` on a routine step, whether or not the step waited for it. */
  score(last: Verdict, next: Effort): void;
}

export interface Predictor {
  trackRecord(classifier: string, model: string): Promise<TrackRecord>;
  /** Saves what has changed. It also does so by itself, shortly after each change. */
  save(): Promise<void>;
}

/** A trial's weight halves in 23 further trials of its situation. */
const KEEP = 0.97;
const TOO_HIGH_COST = 1;
/** Too much effort wastes tokens, but too little can spoil the work. */
const TOO_LOW_COST = 3;
/** Counted against every situation, so that trust takes a run of good guesses and not just a few. */
const DOUBT = 2;
const TOLERATED_COST = 0.24;
const SURENESS = [0.4, 0.6, 0.75, 0.9];
const SAVE_AFTER_MS = 2000;
const MAX_RECORDS = 256;

function situation({ effort, confidence }: Verdict): string {
  return `${effort} ${confidence === null ? "-" : SURENESS.filter((edge) => confidence >= edge).length}`;
}

export function createPredictor(store: KeyValueStore): Predictor {
  const records = new Map<string, Promise<TrackRecord>>();
  const unsaved = new Map<string, Record<string, Score>>();
  let timer: NodeJS.Timeout | undefined;

  async function load(key: string): Promise<TrackRecord> {
    const scores = ((await store.read(key)) ?? {}) as Record<string, Score>;
    return {
      trusts(last) {
        const [trials, cost] = scores[situation(last)] ?? [0, 0];
        return cost + DOUBT <= TOLERATED_COST * trials;
      },
      score(last, next) {
        const [trials, cost] = scores[situation(last)] ?? [0, 0];
        const miss = rank(next) - rank(last.effort);
        const added = miss > 0 ? TOO_LOW_COST : miss < 0 ? TOO_HIGH_COST : 0;
        scores[situation(last)] = [KEEP * trials + 1, KEEP * cost + added];
        unsaved.set(key, scores);
        timer ??= setTimeout(save, SAVE_AFTER_MS).unref();
      },
    };
  }

  async function save(): Promise<void> {
    clearTimeout(timer);
    timer = undefined;
    const writes = [...unsaved].map(([key, scores]) => store.write(key, scores));
    unsaved.clear();
    await Promise.all(writes);
  }

  return {
    trackRecord(classifier, model) {
      const key = `predictor ${classifier} ${model}`;
      // Clients choose model ids, so there may be any number.
      if (records.size > MAX_RECORDS) records.clear();
      const record = records.get(key) ?? load(key);
      records.set(key, record);
      return record;
    },
    save,
  };
}
