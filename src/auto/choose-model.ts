import { modelOf, type Prices } from "../catalogue/models.ts";
import { TIERS, type Tier } from "./tiers.ts";

/** A model that the host can run. */
export interface Candidate {
  readonly provider: string;
  readonly id: string;
  readonly variant?: string | undefined;
  /** The most input tokens that it takes. */
  readonly window?: number | undefined;
  readonly prices?: Prices | undefined;
}

/** The conversation's latest reply. */
export interface LastReply {
  readonly provider: string;
  readonly id: string;
  /** The size of the conversation after it. */
  readonly tokens: number;
  readonly ageMs: number;
}

export type Candidates = Readonly<Record<Tier, Candidate | undefined>>;

export interface Switch {
  /** Absent when there is no model to go to, and the current one stays. */
  readonly model?: Candidate;
  readonly reason?: string | undefined;
}

/** For a model that is not in our table. */
const CACHE_LIFE_MS = 30 * 60_000;
/** An assumption, not a measurement: the turn over which a switch has to pay for itself. */
const TYPICAL_TURN = { steps: 4, inputPerStep: 1500, outputPerStep: 500 };

function turnCost(prices: Prices, tokens: number, warm: boolean): number {
  const { steps, inputPerStep, outputPerStep } = TYPICAL_TURN;
  const write = prices.write || prices.input;
  const history = tokens * ((warm ? prices.cached : write) + (steps - 1) * prices.cached);
  return history + steps * (inputPerStep * write + outputPerStep * prices.output);
}

/** Whatever their variants. */
export function isSameModel(one: Candidate | undefined, other: Candidate): boolean {
  return one?.provider === other.provider && one.id === other.id;
}

/** The model for a prompt of `tier`. A switch forfeits the prompt cache, so moving down has to pay. */
export function switchFor(tier: Tier, candidates: Candidates, last: LastReply | undefined): Switch {
  const wanted = candidates[tier] ? tier : "medium";
  const model = candidates[wanted];
  if (!model) return { reason: "fallback_unavailable" };
  const moved = { model, reason: wanted === tier ? undefined : "model_unavailable" };
  if (!last || isSameModel(model, last)) return moved;

  const above = TIERS.slice(TIERS.indexOf(wanted) + 1).flatMap((each) => candidates[each] ?? []);
  const current = above.find((each) => isSameModel(each, last));
  const fits = ({ window }: Candidate): boolean => !window || last.tokens < window;
  const roomy = current ?? above.find(fits);
  if (!fits(model) && roomy) return { model: roomy, reason: "context_window" };
  if (!current || last.ageMs > (modelOf(last.id)?.cacheLifeMs ?? CACHE_LIFE_MS)) return moved;

  const pays =
    model.prices &&
    current.prices &&
    turnCost(model.prices, last.tokens, false) < turnCost(current.prices, last.tokens, true);
  return pays ? moved : { model: current, reason: "warm_cache" };
}
