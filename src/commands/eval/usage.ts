import { existsSync, readFileSync } from "node:fs";
import * as z from "zod";
import { listCost } from "../../catalogue/models.ts";
import { type DecisionRecord, decisionRecord, modelRecord } from "../../log/record.ts";
import type { EvalArm } from "./arms.ts";
import { parseLines } from "./lines.ts";

const amount = z.number().nonnegative().nullable();

/** What one attempt used. A total is `null` when no request reported its part. */
export const usage = z.object({
  steps: z.number(),
  input_tokens: amount,
  output_tokens: amount,
  cost: amount,
  missing_usage: z.boolean(),
  fallbacks: z.number(),
});

export type EvalUsage = z.infer<typeof usage>;

const logLine = z.union([decisionRecord, modelRecord]);

function costOf(line: DecisionRecord): number | null {
  const { model, input_tokens: input, output_tokens: output } = line;
  if (model === null || input === null || output === null) return null;
  const counts = {
    input,
    output,
    cached: line.cached_input_tokens ?? 0,
    written: line.cache_write_tokens ?? 0,
  };
  return listCost(model, counts) ?? null;
}

function total(values: readonly (number | null)[]): number | null {
  const known = values.filter((value) => value !== null);
  return known.length > 0 ? known.reduce((sum, value) => sum + value) : null;
}

/** Reads an attempt's decision log. `routed` says whether any step really ran as the arm prescribes. */
export function readUsage(log: string, { fixed }: EvalArm): EvalUsage & { routed: boolean } {
  const lines = existsSync(log) ? parseLines(readFileSync(log, "utf8"), logLine) : [];
  const requests = lines.filter((line) => line.event === "JevDecision");
  const steps = requests.filter(
    ({ kind, outcome }) => kind !== "side" && (outcome === "completed" || outcome === "incomplete"),
  );
  return {
    steps: steps.length,
    input_tokens: total(requests.map((line) => line.input_tokens)),
    output_tokens: total(requests.map((line) => line.output_tokens)),
    cost: total(requests.map(costOf)),
    missing_usage: requests.some((line) => line.input_tokens === null || line.output_tokens === null),
    fallbacks: lines.filter(({ fallback }) => fallback !== null).length,
    routed: steps.some(
      ({ kind, effort, reason }) =>
        kind === "step" && (fixed ? effort === fixed : reason !== "updates_unsupported"),
    ),
  };
}
