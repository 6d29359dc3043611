import { randomUUID } from "node:crypto";
import type { TierChoice } from "../auto/classify-prompt.ts";
import { modelOf, type Prices } from "../catalogue/models.ts";
import type { Classification } from "../routing/classifier/client.ts";
import type { QuotaWindow } from "../routing/decide/quota.ts";
import type { StepFacts } from "../routing/decide/situation.ts";
import { type Effort, isEffort } from "../routing/effort.ts";
import type { Ending, Usage } from "../wires/http-wire.ts";
import { costOf } from "./cost.ts";
import type { DecisionRecord, ModelRecord } from "./record.ts";

/** What the log takes from the host. */
export interface RequestContext {
  readonly session?: string | undefined;
  readonly turn?: string | undefined;
  readonly agent?: string | undefined;
  /** For a subagent, the session that started it. */
  readonly parentSession?: string | undefined;
  /** The model's prices in the host's catalogue. */
  readonly prices?: Prices | undefined;
  /** The tier that the request asks for, in a host that does not show the reply. */
  readonly serviceTier?: string | undefined;
}

export interface TracedRequest {
  readonly context: RequestContext;
  readonly arrivedAt: Date;
  readonly durationMs: number;
  readonly facts: StepFacts;
  /** The classifier's answer, if the step did not wait for it. */
  readonly lateClassification?: Classification | undefined;
  readonly ending: Ending | undefined;
  readonly quota?: readonly QuotaWindow[] | undefined;
}

export interface ModelChoice extends RequestContext, Partial<TierChoice> {
  readonly model: string | undefined;
}

/** Clients choose these strings, and the log must never become a place for their text. */
function label(value: string | undefined): string | null {
  return value && /^[\w.:/@#~+-]{1,128}$/.test(value) ? value : null;
}

/** Plugins register agents under names such as "Sisyphus - ultraworker". */
function agentLabel(name: string | undefined): string | null {
  const visible = name?.replace(/\p{Cf}/gu, "");
  return visible && /^[\p{L}\p{N} ()._:/@#~+-]{1,64}$/u.test(visible) ? visible : label(visible);
}

function known(effort: string | undefined): Effort | null {
  return isEffort(effort) ? effort : null;
}

function milliseconds(value: number | undefined): number | null {
  return value === undefined ? null : Math.round(value * 10) / 10;
}

function fallbackOf(classification: Classification | undefined): DecisionRecord["fallback"] {
  return classification?.failure ? `jev_${classification.failure}` : null;
}

/** The cost at the host's prices, for a model that has none in our table. A login or a custom model zeroes them. */
function hostCost(
  model: string | undefined,
  usage: Usage | undefined,
  prices: Prices | undefined,
): number | null {
  if (!model || !usage || !prices?.input || modelOf(model)?.prices) return null;
  return costOf({ model, ...usage }, prices);
}

/** Where the upstream removes updates, every step runs at the request-level effort. */
function asItRan(facts: StepFacts): StepFacts {
  if (!facts.stripped) return facts;
  const previousEffort = facts.previousEffort && facts.baseEffort;
  return { ...facts, effort: facts.baseEffort, previousEffort, reason: "updates_stripped" };
}

export function toDecisionRecord(request: TracedRequest): Required<DecisionRecord> {
  const { context, ending } = request;
  const facts = asItRan(request.facts);
  const waitedFor = facts.classification;
  const classification = waitedFor ?? request.lateClassification;
  const source = facts.source === "classifier" ? waitedFor?.by : facts.source;
  const usage = ending?.usage;
  return {
    v: 1,
    ts: request.arrivedAt.toISOString(),
    event: "JevDecision",
    request_id: randomUUID(),
    session: label(context.session),
    turn_id: label(context.turn),
    kind: facts.kind,
    model: label(facts.model),
    effort: known(facts.effort),
    previous_effort: known(facts.previousEffort),
    source: (source ?? null) as DecisionRecord["source"],
    reason: facts.reason ?? null,
    verdict: known(classification?.answer?.choice),
    confidence: classification?.answer?.confidence ?? null,
    jev_latency_ms: milliseconds(classification?.latencyMs),
    waited_ms: milliseconds(waitedFor?.waitedMs ?? waitedFor?.latencyMs ?? (source ? 0 : undefined)),
    duration_ms: milliseconds(request.durationMs),
    fallback: fallbackOf(classification),
    jev_error_category: classification?.category ?? null,
    lineage_status: facts.status ?? null,
    history_updates_replayed: facts.replayed ?? null,
    outcome: ending?.outcome ?? "cancelled",
    input_tokens: usage?.input_tokens ?? null,
    cached_input_tokens: usage?.cached_input_tokens ?? null,
    cache_write_tokens: usage?.cache_write_tokens ?? null,
    cache_write_long_tokens: usage?.cache_write_long_tokens ?? null,
    output_tokens: usage?.output_tokens ?? null,
    reasoning_tokens: usage?.reasoning_tokens ?? null,
    service_tier: label(ending?.serviceTier ?? context.serviceTier),
    host_cost_usd: hostCost(facts.model, usage, context.prices),
    trigger: facts.trigger ?? null,
    own_effort: known(facts.ownEffort),
    agent: agentLabel(context.agent),
    parent_session: label(context.parentSession),
    arm: facts.stripped ? null : (facts.draw?.arm ?? null),
    compare_with: facts.draw?.effort ?? null,
    compared_turn: facts.draw?.turn ?? null,
    quota: request.quota ? [...request.quota] : null,
    sends: facts.sends ?? 0,
  };
}

export function toModelRecord({
  session,
  turn,
  tier,
  model,
  reason,
  classification,
}: ModelChoice): ModelRecord {
  return {
    v: 1,
    ts: new Date().toISOString(),
    event: "JevModelDecision",
    session: label(session),
    turn_id: label(turn),
    tier: tier ?? null,
    confidence: classification?.answer?.confidence ?? null,
    model: label(model),
    fallback: fallbackOf(classification),
    reason: reason ?? null,
    jev_latency_ms: milliseconds(classification?.latencyMs),
  };
}
