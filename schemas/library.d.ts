// Written by "npm run generate", from the settings and the log's schema.

/** How hard the model thinks, from least to most. */
export type ReasoningEffort = "none" | "low" | "medium" | "high" | "xhigh" | "max";

export interface RouterSettings {
  /** false decides nothing and asks no classifier. Open conversations return to your own effort. Default: true. */
  enabled?: boolean | undefined;
  /** Who chooses the effort. Default: jev given a Jev key or URL, else rules. */
  classifier?: "jev" | "openai" | "rules" | undefined;
  /** Required for jev unless its server is on loopback. */
  jevApiKey?: string | undefined;
  /** A service that offers Jev, or another with its API. Default: https://api.typesafe.ai. */
  jevBaseUrl?: string | undefined;
  /** Default: the name that Jev has at that server. */
  jevModel?: string | undefined;
  /** The key for the openai classifier. */
  openaiApiKey?: string | undefined;
  /** Where the openai classifier runs. Default: https://api.openai.com/v1. */
  openaiBaseUrl?: string | undefined;
  /** One deadline over all attempts at a classifier call. Default: 4000. */
  jevTimeoutMs?: number | undefined;
  /** Further attempts after a transient failure. Default: 1. */
  jevRetries?: number | undefined;
  /** A remote classifier gets the masked output of this step's failed calls, or of all recent calls. Default: failures. */
  sendToolOutput?: "failures" | "all" | undefined;
  /** Without a verdict: let the built-in rules decide, use fallbackEffort, use the conversation's last verdict, or refuse the request. Default: rules, or fixed if fallbackEffort is set. */
  fallback?: "rules" | "fixed" | "previous" | "error" | undefined;
  /** The effort under fallback fixed, and under previous before any verdict. Default: high. */
  fallbackEffort?: ReasoningEffort | undefined;
  /** Your own effort where the client states none. Default: the model's default. On GPT, once set, it is also a new conversation's request-level effort. */
  baseEffort?: ReasoningEffort | undefined;
  /** The lowest effort to choose. Default: low, or none where that is your own effort. */
  minEffort?: ReasoningEffort | undefined;
  /** The highest effort to choose. Default: one above your own up to high, or your own if that is higher. A prompt that asks for more thought lifts this default by one. */
  maxEffort?: ReasoningEffort | undefined;
  /** A percentage. While a subscription's window is used that far, the ceiling is one level below your own effort, and at least low. */
  saveQuotaAt?: number | undefined;
  /** Let routine steps go without waiting, where guessing has proved reliable. Default: true. */
  predict?: boolean | undefined;
  /** Only log what the classifier would choose, and change nothing. Default: false. */
  shadow?: boolean | undefined;
  /** Half of the turns, drawn at random, run wholly at this effort, for report to compare. Unset, no comparison runs. */
  compareWith?: ReasoningEffort | undefined;
  /** Send a request that cannot be routed as it is, or refuse it. Default: pass. */
  unroutable?: "pass" | "reject" | undefined;
  /** Default: decisions.jsonl in the state folder. false turns the log off. */
  decisionsLogPath?: string | false | undefined;
  /** Default: opencode-jev-router under $XDG_STATE_HOME or ~/.local/state. */
  stateDir?: string | undefined;
}

/** One line of the decision log. What is unknown is `null`, never 0. */
export interface RouterDecision {
  readonly v: 1;
  /** When the request arrived */
  readonly ts: string;
  readonly event: "JevDecision";
  /** A random id */
  readonly request_id: string | null;
  /** The host's id for the conversation */
  readonly session: string | null;
  /** The host's id for the turn */
  readonly turn_id: string | null;
  /** Whether it is the agent's own work, a side request such as a title, or can take no update */
  readonly kind: "step" | "side" | "unroutable";
  readonly model: string | null;
  /** The effort that ran */
  readonly effort: ReasoningEffort | null;
  /** The one in force before */
  readonly previous_effort: ReasoningEffort | null;
  /** Who chose the effort */
  readonly source: "jev" | "openai" | "rules" | "predicted" | "pinned" | "repeat" | "held" | "fallback" | "shadow" | null;
  /** Why the effort was held, or the call was not routed */
  readonly reason: string | null;
  /** The classifier's own answer */
  readonly verdict: ReasoningEffort | null;
  /** How sure it was, from 0 to 1 */
  readonly confidence: number | null;
  /** The classifier call */
  readonly jev_latency_ms: number | null;
  /** The part of it that held the request up */
  readonly waited_ms: number | null;
  /** The whole request */
  readonly duration_ms: number | null;
  /** Why there was no verdict */
  readonly fallback: "jev_timeout" | "jev_error" | "jev_invalid_output" | "jev_circuit_open" | null;
  readonly jev_error_category: "auth" | "rate_limit" | "blocked" | "http_4xx" | "http_5xx" | "connection" | "unknown" | null;
  /** How the request fits the conversation's record */
  readonly lineage_status: "new" | "preserved" | "branched" | "untracked" | null;
  /** How many earlier updates were put back */
  readonly history_updates_replayed: number | null;
  /** `completed`, `incomplete`, `failed`, `cancelled`, or a local error's code */
  readonly outcome: string;
  /** Includes cached tokens and cache writes */
  readonly input_tokens: number | null;
  readonly cached_input_tokens: number | null;
  readonly cache_write_tokens: number | null;
  /** The writes with the longer, dearer lifetime */
  readonly cache_write_long_tokens: number | null;
  /** Includes reasoning */
  readonly output_tokens: number | null;
  readonly reasoning_tokens: number | null;
  /** The tier that was billed, such as `priority`, or Claude's `speed` */
  readonly service_tier: string | null;
  /** The cost at OpenCode's prices, if the router has none */
  readonly host_cost_usd: number | null;
  /** What the step answers */
  readonly trigger: "prompt" | "failure" | "other" | "read" | "search" | "check" | "edit" | "poll" | "bookkeeping" | null;
  /** What would have run without the router */
  readonly own_effort: ReasoningEffort | null;
  /** OpenCode's agent. Elsewhere `subagent` or null. */
  readonly agent: string | null;
  /** The session that started a subagent */
  readonly parent_session: string | null;
  /** Under `compareWith`, unless the step is left out */
  readonly arm: "routed" | "fixed" | null;
  /** The effort of the fixed arm */
  readonly compare_with: string | null;
  /** A name that all steps of a compared turn share */
  readonly compared_turn: string | null;
  /** A subscription's limits, the shortest first: `window_minutes`, `used_percent` and `resets_at` */
  readonly quota: readonly { window_minutes: number; used_percent: number; resets_at: string | null }[] | null;
  /** How often the request went to the upstream */
  readonly sends: number | null;
}
