import * as z from "zod";
import { TIERS } from "../auto/tiers.ts";
import { CLASSIFIER_NAMES } from "../classifiers/registry.ts";
import { ERROR_CATEGORIES } from "../routing/classifier.ts";
import { TRIGGERS } from "../routing/evidence/trigger.ts";
import { LINEAGE_STATUSES } from "../routing/lineage/find-lineage.ts";

const KINDS = ["step", "side", "unroutable"] as const;
const SOURCES = [...CLASSIFIER_NAMES, "predicted", "pinned", "repeat", "held", "fallback", "shadow"] as const;
const ARMS = ["routed", "fixed"] as const;
const FALLBACKS = ["jev_timeout", "jev_error", "jev_invalid_output", "jev_circuit_open"] as const;

const text = z.string().nullable();
const amount = z.number().nonnegative().nullable();

/** One line of the decision log. What is unknown is `null`, never 0. */
export const decisionRecord = z.object({
  v: z.literal(1),
  ts: z.iso.datetime(),
  event: z.literal("JevDecision"),
  request_id: text,
  session: text,
  turn_id: text,
  kind: z.enum(KINDS),
  model: text,
  effort: text,
  previous_effort: text,
  source: z.enum(SOURCES).nullable(),
  reason: text,
  verdict: text,
  confidence: amount,
  jev_latency_ms: amount,
  waited_ms: amount,
  duration_ms: amount,
  fallback: z.enum(FALLBACKS).nullable(),
  jev_error_category: z.enum(ERROR_CATEGORIES).nullable(),
  lineage_status: z.enum(LINEAGE_STATUSES).nullable(),
  history_updates_replayed: amount,
  outcome: z.string(),
  input_tokens: amount,
  cached_input_tokens: amount,
  cache_write_tokens: amount,
  // Fields that were added later are optional, so that every released line fits.
  cache_write_long_tokens: amount.optional(),
  output_tokens: amount,
  reasoning_tokens: amount,
  host_cost_usd: amount.optional(),
  trigger: z.enum(TRIGGERS).nullable().optional(),
  own_effort: text.optional(),
  agent: text.optional(),
  parent_session: text.optional(),
  arm: z.enum(ARMS).nullable().optional(),
  compare_with: text.optional(),
  compared_turn: text.optional(),
  sends: amount.optional(),
});

export type DecisionRecord = z.infer<typeof decisionRecord>;

/** The line for a prompt under Auto. */
export const modelRecord = z.object({
  v: z.literal(1),
  ts: z.iso.datetime(),
  event: z.literal("JevModelDecision"),
  session: text,
  turn_id: text,
  tier: z.enum(TIERS).nullable(),
  confidence: amount,
  model: text,
  fallback: z.enum(FALLBACKS).nullable(),
  reason: text,
  jev_latency_ms: amount,
});

export type ModelRecord = z.infer<typeof modelRecord>;
