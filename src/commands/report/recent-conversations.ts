import { LRUCache } from "lru-cache";
import { isStep, type LogEntry } from "../../log/reader.ts";
import type { Aggregator, ReportEntry } from "./aggregator.ts";

export type ChartStep = Pick<
  LogEntry,
  "time" | "agent" | "effort" | "source" | "verdict" | "input_tokens" | "cached_input_tokens"
>;

export interface ChartedConversation {
  /** Requests that name no session are charted together. */
  readonly session: string | null;
  /** How many steps came before those kept. */
  omitted: number;
  readonly steps: ChartStep[];
}

const MAX_TRACKED = 100;
const MAX_STEPS = 200;
const MAX_SHOWN = 5;

/** The latest steps of the latest conversations, with their subagents', newest conversation first. */
export function createConversationAggregator(): Aggregator<ChartedConversation[]> {
  const tracked = new LRUCache<string, ChartedConversation>({ max: MAX_TRACKED });

  function add(entry: ReportEntry): void {
    if (!isStep(entry)) return;
    const {
      rootSession: session,
      time,
      agent,
      effort,
      source,
      verdict,
      input_tokens,
      cached_input_tokens,
    } = entry;
    const conversation = tracked.get(session ?? "") ?? { session, omitted: 0, steps: [] };
    if (conversation.steps.length === 0) tracked.set(session ?? "", conversation);
    if (
      conversation.steps.push({ time, agent, effort, source, verdict, input_tokens, cached_input_tokens }) >
      MAX_STEPS
    ) {
      conversation.steps.shift();
      conversation.omitted++;
    }
  }

  function figures(): ChartedConversation[] {
    const all = [...tracked.values()];
    const lastTime = ({ steps }: ChartedConversation): number => steps.at(-1)?.time ?? 0;
    const longer = all.filter(({ steps }) => steps.length > 1);
    return (longer.length > 0 ? longer : all).sort((a, b) => lastTime(b) - lastTime(a)).slice(0, MAX_SHOWN);
  }

  return { add, figures };
}
