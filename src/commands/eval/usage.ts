import * as z from "zod";
import { costOf } from "../../log/cost.ts";
import type { LogEntry } from "../../log/reader.ts";
import { addKnown, ranWithoutUpdates } from "../shared/log-figures.ts";
import type { EvalArm } from "./arms.ts";

const amount = z.number().nonnegative().nullable();

/** What one attempt used. A total is `null` until some request reports that figure. */
export const usageSchema = z.object({
  steps: z.number(),
  input_tokens: amount,
  output_tokens: amount,
  cost: amount,
  missing_usage: z.boolean(),
  fallbacks: z.number(),
});

export type EvalUsage = z.infer<typeof usageSchema>;

export function emptyUsage(): EvalUsage {
  return {
    steps: 0,
    input_tokens: null,
    output_tokens: null,
    cost: null,
    missing_usage: false,
    fallbacks: 0,
  };
}

function wasAnswered({ outcome }: LogEntry): boolean {
  return outcome === "completed" || outcome === "incomplete";
}

export function addUsage(usage: EvalUsage, entry: LogEntry): void {
  if (entry.fallback !== null) usage.fallbacks++;
  if (entry.event !== "JevDecision") return;
  if (entry.kind !== "side" && wasAnswered(entry)) usage.steps++;
  if (entry.input_tokens === null || entry.output_tokens === null) usage.missing_usage = true;
  usage.input_tokens = addKnown(usage.input_tokens, entry.input_tokens);
  usage.output_tokens = addKnown(usage.output_tokens, entry.output_tokens);
  // A request of unknown cost would escape the cap, so input with no cached count is priced as uncached.
  const cost = costOf({ ...entry, cached_input_tokens: entry.cached_input_tokens ?? 0 });
  usage.cost = addKnown(usage.cost, cost);
}

/** Whether `entry` is a step that ran as the arm prescribes: at its fixed effort, or at one that the router chose. */
export function ranAsPlanned(entry: LogEntry, { fixed, auto }: EvalArm): boolean {
  if (entry.kind !== "step" || !wasAnswered(entry)) return false;
  if (fixed) return entry.effort === fixed;
  // Auto's models may each name an effort.
  if (auto) return true;
  return entry.reason !== "update_refused" && !["pinned", "held", "repeat"].includes(entry.source ?? "");
}

/** Whether `entry` shows that the arm cannot work here. A fixed effort needs no update, as each request states it. */
export function lacksUpdates(entry: LogEntry, { fixed }: EvalArm): boolean {
  return !fixed && entry.parent_session === null && ranWithoutUpdates(entry);
}
