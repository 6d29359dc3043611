import { LRUCache } from "lru-cache";
import { type Effort, isEffort } from "../../routing/effort.ts";
import { type Aggregator, MAX_FOLLOWED, type ReportEntry } from "./aggregator.ts";
import { type ByArm, createMeasureComparer, type MeasureComparison } from "./compare-measure.ts";
import { createTurnCollector } from "./compared-turns.ts";
import { type LabelCounts, sortByEffort } from "./label-counts.ts";

export const TURN_MEASURES = ["cost", "time", "steps"] as const;
export type TurnMeasure = (typeof TURN_MEASURES)[number];

/** Routed turns against those at one fixed effort. Cost is in dollars, and time in milliseconds. */
interface Experiment extends Record<TurnMeasure, MeasureComparison> {
  readonly effort: Effort;
  readonly turns: ByArm<number>;
  readonly conversations: number;
  /** Turns that are left out, because the user steered them or the upstream took no updates. */
  readonly steered: number;
  /** Those of them whose upstream took no updates. */
  readonly withoutUpdates: number;
  readonly interruptedOrUndone: ByArm<number>;
  /** Turns in which some step's cost is unknown. */
  readonly partlyPriced: ByArm<number>;
}

export interface ComparisonFigures extends Experiment {
  /** Turns that are left out because they were compared with another effort, by that effort. */
  readonly otherEfforts: LabelCounts;
}

function createExperiment(effort: Effort): Aggregator<Experiment> {
  const comparers = {
    cost: createMeasureComparer(),
    time: createMeasureComparer(),
    steps: createMeasureComparer(),
  };
  const turns = { routed: 0, fixed: 0 };
  const interruptedOrUndone = { routed: 0, fixed: 0 };
  const partlyPriced = { routed: 0, fixed: 0 };
  const seen = new LRUCache<string, true>({ max: MAX_FOLLOWED });
  let [conversations, steered, withoutUpdates] = [0, 0, 0];

  const collector = createTurnCollector((turn) => {
    const { arm, conversation } = turn;
    if (arm === null) {
      steered++;
      if (turn.withoutUpdates) withoutUpdates++;
      return;
    }
    turns[arm]++;
    if (turn.interruptedOrUndone) interruptedOrUndone[arm]++;
    if (turn.partlyPriced) partlyPriced[arm]++;
    if (!seen.has(conversation)) conversations++;
    seen.set(conversation, true);
    for (const measure of TURN_MEASURES) comparers[measure].add(conversation, arm, turn[measure]);
  });

  return {
    add(entry) {
      if (entry.compared_turn !== null) collector.add(entry.compared_turn, entry);
    },
    figures() {
      collector.flush();
      return {
        effort,
        turns,
        conversations,
        steered,
        withoutUpdates,
        interruptedOrUndone,
        partlyPriced,
        cost: comparers.cost.figures(),
        time: comparers.time.figures(),
        steps: comparers.steps.figures(),
      };
    },
  };
}

/** The comparison with the effort that `compareWith` named last, or `null` if the log holds none. */
export function createComparisonAggregator(): Aggregator<ComparisonFigures | null> {
  const experiments = new Map<Effort, Aggregator<Experiment>>();
  let latestEffort: Effort | undefined;
  let latestTime = 0;

  function add(entry: ReportEntry): void {
    const { compare_with: effort, time } = entry;
    if (!isEffort(effort) || entry.compared_turn === null) return;
    const experiment = experiments.get(effort) ?? createExperiment(effort);
    experiments.set(effort, experiment);
    experiment.add(entry);
    if (latestEffort === undefined || (time ?? 0) >= latestTime)
      [latestEffort, latestTime] = [effort, time ?? 0];
  }

  function figures(): ComparisonFigures | null {
    const all = [...experiments.values()].map((experiment) => experiment.figures());
    const latest = all.find(({ effort }) => effort === latestEffort);
    if (!latest) return null;
    const others = all
      .filter((each) => each !== latest)
      .map(({ effort, turns, steered }) => [effort, turns.routed + turns.fixed + steered] as const);
    return { ...latest, otherEfforts: sortByEffort(others) };
  }

  return { add, figures };
}
