import { LRUCache } from "lru-cache";
import { addKnown } from "../shared/add-known.ts";
import { type Aggregator, MAX_FOLLOWED, type ReportEntry } from "./aggregator.ts";
import { isoTime } from "./format.ts";
import { keepDearest } from "./keep-dearest.ts";

/** What one turn or conversation took, with its subagents. */
export interface Spending {
  readonly session: string | null;
  readonly from: string | null;
  requests: number;
  subagentRequests: number;
  durationMs: number | null;
  costUsd: number | null;
}

export interface Ranking<Item> {
  count: number;
  readonly dearest: Item[];
}

export interface TurnSpending extends Spending {
  /** The host's id, if it gave one. */
  readonly turn: string | null;
}

export interface DearestFigures {
  readonly turns: Ranking<TurnSpending>;
  readonly conversations: Ranking<Spending>;
}

function emptySpending({ rootSession, time }: ReportEntry): Spending {
  return {
    session: rootSession,
    from: isoTime(time),
    requests: 0,
    subagentRequests: 0,
    durationMs: null,
    costUsd: null,
  };
}

function isSubagent({ session, rootSession }: ReportEntry): boolean {
  return session !== rootSession;
}

/** Sums entries by key. A sum is ranked once it leaves the cache, since only then is it complete. */
function createRanker<Item extends Spending>(
  start: (entry: ReportEntry) => Item,
): { add(key: string, entry: ReportEntry): void; ranking(): Ranking<Item> } {
  const ranking: Ranking<Item> = { count: 0, dearest: [] };
  const open = new LRUCache<string, Item>({
    max: MAX_FOLLOWED,
    dispose: (item) => keepDearest(ranking.dearest, item),
  });
  return {
    add(key, entry) {
      const item = open.get(key) ?? start(entry);
      if (item.requests++ === 0) {
        open.set(key, item);
        ranking.count++;
      }
      if (isSubagent(entry)) item.subagentRequests++;
      item.durationMs = addKnown(item.durationMs, entry.duration_ms);
      item.costUsd = addKnown(item.costUsd, entry.costUsd);
    },
    ranking() {
      open.clear();
      return ranking;
    },
  };
}

export function createDearestAggregator(): Aggregator<DearestFigures> {
  const conversations = createRanker(emptySpending);
  const turns = createRanker((entry) => ({ turn: entry.turn_id, ...emptySpending(entry) }));
  /** For each conversation, the key of its latest turn. */
  const runningTurns = new LRUCache<string, string>({ max: MAX_FOLLOWED });
  /** For each subagent's turn, the key of the parent's turn that started it, which it may outlast. */
  const startedBy = new LRUCache<string, string>({ max: MAX_FOLLOWED });
  let prompts = 0;

  function subagentTurnKey(entry: ReportEntry, running: string | undefined): string | undefined {
    const own = `${entry.session}\n${entry.turn_id}`;
    const isNewTask = entry.turn_id === null && entry.trigger === "prompt";
    const key = entry.compared_turn ?? (isNewTask ? undefined : startedBy.get(own)) ?? running;
    if (key !== undefined) startedBy.set(own, key);
    return key;
  }

  function ownTurnKey(entry: ReportEntry, running: string | undefined): string | undefined {
    if (entry.compared_turn !== null) return entry.compared_turn;
    if (entry.turn_id !== null) return `${entry.session}\n${entry.turn_id}`;
    const isRetry = entry.source === "repeat" && running !== undefined;
    return entry.trigger === "prompt" && !isRetry ? `prompt ${++prompts}` : running;
  }

  function add(entry: ReportEntry): void {
    if (entry.rootSession !== null) conversations.add(entry.rootSession, entry);
    if (entry.kind === "side") return;
    const conversation = entry.rootSession ?? "";
    const running = runningTurns.get(conversation);
    const key = isSubagent(entry) ? subagentTurnKey(entry, running) : ownTurnKey(entry, running);
    if (key === undefined) return;
    if (key !== running && !isSubagent(entry)) runningTurns.set(conversation, key);
    turns.add(key, entry);
  }

  return { add, figures: () => ({ turns: turns.ranking(), conversations: conversations.ranking() }) };
}
