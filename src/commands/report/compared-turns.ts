import { LRUCache } from "lru-cache";
import { addKnown } from "../shared/add-known.ts";
import { ranWithoutUpdates } from "../shared/ran-without-updates.ts";
import { MAX_FOLLOWED, type ReportEntry } from "./aggregator.ts";

export type ComparisonArm = "routed" | "fixed";

/** One turn that was drawn under `compareWith`, with its subagents and retries. */
export interface ComparedTurn {
  readonly conversation: string;
  /** `null` if any of its steps ran outside the arm that was drawn. */
  arm: ComparisonArm | null;
  /** No update reached the model in some step. */
  withoutUpdates: boolean;
  cost: number | null;
  time: number | null;
  steps: number;
  /** Some step's cost is unknown. */
  partlyPriced: boolean;
  interruptedOrUndone: boolean;
}

export interface TurnCollector {
  /** `id` is the step's `compared_turn`: `<conversation>.<turn>`. */
  add(id: string, step: ReportEntry): void;
  /** Visits the turns that are still open. */
  flush(): void;
}

/** Gathers steps into turns. No line says that a turn is over, so it is visited once it leaves the cache. */
export function createTurnCollector(visit: (turn: ComparedTurn) => void): TurnCollector {
  const open = new LRUCache<string, ComparedTurn>({ max: MAX_FOLLOWED, dispose: visit });
  const latestByConversation = new LRUCache<string, ComparedTurn>({ max: MAX_FOLLOWED });

  function begin(id: string, { arm, trigger, lineage_status: status }: ReportEntry): ComparedTurn {
    const [conversation = id] = id.split(".", 1);
    const turn: ComparedTurn = {
      conversation,
      arm: arm === "routed" || arm === "fixed" ? arm : null,
      withoutUpdates: false,
      cost: null,
      time: null,
      steps: 0,
      partlyPriced: false,
      interruptedOrUndone: false,
    };
    const previous = latestByConversation.get(conversation);
    if (previous && trigger === "prompt" && status === "branched") previous.interruptedOrUndone = true;
    latestByConversation.set(conversation, turn);
    open.set(id, turn);
    return turn;
  }

  return {
    add(id, step) {
      const turn = open.get(id) ?? begin(id, step);
      if (step.arm !== turn.arm) turn.arm = null;
      if (ranWithoutUpdates(step)) turn.withoutUpdates = true;
      turn.cost = addKnown(turn.cost, step.costUsd);
      turn.time = addKnown(turn.time, step.duration_ms);
      turn.steps++;
      if (step.costUsd === null) turn.partlyPriced = true;
      if (step.outcome === "cancelled") turn.interruptedOrUndone = true;
    },
    flush: () => open.clear(),
  };
}
