import * as z from "zod";
import { TIERS } from "../auto/tiers.ts";
import { CLASSIFIER_NAMES } from "../classifiers/registry.ts";
import { ERROR_CATEGORIES } from "../routing/classifier/classifier.ts";
import { EFFORTS } from "../routing/effort.ts";
import { TRIGGERS } from "../routing/evidence/trigger.ts";
import { LINEAGE_STATUSES } from "../routing/lineage/find-lineage.ts";

const KINDS = ["step", "side", "unroutable"] as const;
const SOURCES = [...CLASSIFIER_NAMES, "predicted", "pinned", "repeat", "held", "fallback", "shadow"] as const;
const ARMS = ["routed", "fixed"] as const;
const FALLBACKS = ["jev_timeout", "jev_error", "jev_invalid_output", "jev_circuit_open"] as const;

const text = z.string().nullable();
const amount = z.number().nonnegative().nullable();

const effort = z.enum(EFFORTS).nullable();

/** One line of the decision log. Its descriptions also make the library's types and the table in docs/log.md. */
export const decisionRecord = z.object({
  v: z.literal(1),
  ts: z.iso.datetime().describe("When the request arrived"),
  event: z.literal("JevDecision"),
  request_id: text.describe("A random id"),
  session: text.describe("The host's id for the conversation"),
  turn_id: text.describe("The host's id for the turn"),
  kind: z
    .enum(KINDS)
    .describe("Whether it is the agent's own work, a side request such as a title, or can take no update"),
  model: text,
  effort: effort.describe("The effort that ran"),
  previous_effort: effort.describe("The one in force before"),
  source: z.enum(SOURCES).nullable().describe("Who chose the effort"),
  reason: text.describe("Why the effort was held, or the call was not routed"),
  verdict: effort.describe("The classifier's own answer"),
  confidence: amount.describe("How sure it was, from 0 to 1"),
  jev_latency_ms: amount.describe("The classifier call"),
  waited_ms: amount.describe("The part of it that held the request up"),
  duration_ms: amount.describe("The whole request"),
  fallback: z.enum(FALLBACKS).nullable().describe("Why there was no verdict"),
  jev_error_category: z.enum(ERROR_CATEGORIES).nullable(),
  lineage_status: z
    .enum(LINEAGE_STATUSES)
    .nullable()
    .describe("How the request fits the conversation's record"),
  history_updates_replayed: amount.describe("How many earlier updates were put back"),
  outcome: z.string().describe("`completed`, `incomplete`, `failed`, `cancelled`, or a local error's code"),
  input_tokens: amount.describe("Includes cached tokens and cache writes"),
  cached_input_tokens: amount,
  cache_write_tokens: amount,
  // Fields that were added later are optional, so that every released line fits.
  cache_write_long_tokens: amount.optional().describe("The writes with the longer, dearer lifetime"),
  output_tokens: amount.describe("Includes reasoning"),
  reasoning_tokens: amount,
  service_tier: text.optional().describe("The tier that was billed, such as `priority`, or Claude's `speed`"),
  host_cost_usd: amount.optional().describe("The cost at OpenCode's prices, if the router has none"),
  trigger: z.enum(TRIGGERS).nullable().optional().describe("What the step answers"),
  own_effort: effort.optional().describe("What would have run without the router"),
  agent: text.optional().describe("OpenCode's agent. Elsewhere `subagent` or null."),
  parent_session: text.optional().describe("The session that started a subagent"),
  arm: z.enum(ARMS).nullable().optional().describe("Under `compareWith`, unless the step is left out"),
  compare_with: text.optional().describe("The effort of the fixed arm"),
  compared_turn: text.optional().describe("A name that all steps of a compared turn share"),
  quota: z
    .array(
      z.object({
        window_minutes: z.number(),
        used_percent: z.number(),
        resets_at: z.iso.datetime().nullable(),
      }),
    )
    .nullable()
    .optional()
    .describe(
      "A subscription's limits, the shortest first: `window_minutes`, `used_percent` and `resets_at`",
    ),
  sends: amount.optional().describe("How often the request went to the upstream"),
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
