// The library's public types. They import nothing, so a consumer's compiler never reads our sources.

/** How hard the model thinks, from least to most. */
export type ReasoningEffort = "none" | "low" | "medium" | "high" | "xhigh" | "max";

/** An option that is left out is read from its `JEV_*` variable, if it has one. */
export interface RouterFetchOptions {
  /** Sends the requests. The classifier's calls never go through it. Default: the global `fetch`. */
  fetch?: ((input: string | URL | Request, init?: RequestInit) => Promise<Response>) | undefined;
  /** Called once for each model call, when its reply has been read, has failed or was cancelled. */
  onDecision?: ((decision: RouterDecision) => void) | undefined;
  /** Called once when a trouble begins, and once when it ends. Default: warnings go to `console.warn`. */
  onNotice?: ((notice: RouterNotice) => void) | undefined;

  /** `false` decides nothing and asks no classifier. Open conversations keep their cache. Default: `true`. */
  enabled?: boolean | undefined;
  /** Who judges each step. `rules` is built in. Default: `jev` given a Jev key or URL, else `rules`. */
  classifier?: "jev" | "openai" | "rules" | undefined;
  /** The key for the `jev` classifier, required unless its server is on loopback. */
  jevApiKey?: string | undefined;
  /** The server of the `jev` classifier. Default: `https://api.typesafe.ai`. */
  jevBaseUrl?: string | undefined;
  /** Default: the name that Jev has at that server. */
  jevModel?: string | undefined;
  /** The key for the `openai` classifier. Default: `OPENAI_API_KEY`. */
  openaiApiKey?: string | undefined;
  /** The server of the `openai` classifier. Default: `https://api.openai.com/v1`. */
  openaiBaseUrl?: string | undefined;
  /** One deadline over all attempts at a classifier call. Default: 4000. */
  jevTimeoutMs?: number | undefined;
  /** Further attempts at a classifier call after a transient failure. Default: 1. */
  jevRetries?: number | undefined;
  /**
   * Without a verdict: let the built-in `rules` decide, use `fallbackEffort` (`fixed`), use the last verdict in this
   * conversation (`previous`), or refuse the request (`error`). Default: `rules`, or `fixed` if `fallbackEffort` is set.
   */
  fallback?: "rules" | "fixed" | "previous" | "error" | undefined;
  /** The effort under `fixed`. Default: `high`. */
  fallbackEffort?: ReasoningEffort | undefined;
  /** Your own effort where a request states none, and on GPT a new conversation's request-level effort. */
  baseEffort?: ReasoningEffort | undefined;
  /** The lowest effort to choose. Default: `low`, or `none` where the request states that. */
  minEffort?: ReasoningEffort | undefined;
  /** The highest effort to choose. Default: one above your own, and past `high` only if you are. */
  maxEffort?: ReasoningEffort | undefined;
  /** Routine steps do not wait for the classifier, where guessing has proved reliable. Default: `true`. */
  predict?: boolean | undefined;
  /** Logs the classifier's answers without waiting for or applying them. Default: `false`. */
  shadow?: boolean | undefined;
  /** Half of the turns, drawn at random, run wholly at this effort, for `report` to compare. */
  compareWith?: ReasoningEffort | undefined;
  /** A model call that cannot be routed is sent as it is (`pass`, the default), or refused. */
  unroutable?: "pass" | "reject" | undefined;
  /** `false` turns the log off. Default: `decisions.jsonl` in `stateDir`. */
  decisionsLogPath?: string | false | undefined;
  /** Where efforts are remembered. Default: `opencode-jev-router` under `$XDG_STATE_HOME` or `~/.local/state`. */
  stateDir?: string | undefined;
}

/** The main fields of one line of the decision log. What is unknown is `null`, never 0. */
export interface RouterDecision {
  /** When the request arrived, as an ISO time. */
  readonly ts: string;
  /** From the `x-jev-session-id` header, or a client's own header of that kind. */
  readonly session: string | null;
  /** From the `x-jev-turn-id` header. */
  readonly turn_id: string | null;
  /** A model call of the agent, a side request such as a summary, or a call that could not be routed. */
  readonly kind: "step" | "side" | "unroutable";
  readonly model: string | null;
  /** The effort that ran. */
  readonly effort: string | null;
  /** The effort of the step before. */
  readonly previous_effort: string | null;
  /** Who chose: the classifier's name, or a word such as `predicted`, `pinned`, `held` or `fallback`. */
  readonly source: string | null;
  /** Why the effort was held, or the call was not routed. */
  readonly reason: string | null;
  /** The effort that the classifier named, before any bounds. */
  readonly verdict: string | null;
  /** How sure the classifier was, from 0 to 1. */
  readonly confidence: number | null;
  /** Why the classifier gave no answer, such as `jev_timeout`. */
  readonly fallback: string | null;
  /** How long the request waited for the classifier. */
  readonly waited_ms: number | null;
  /** From the request's arrival to the end of its reply. */
  readonly duration_ms: number | null;
  /** How the call ended, such as `completed`, `failed` or `cancelled`. */
  readonly outcome: string;
  /** All input tokens, cached or not. */
  readonly input_tokens: number | null;
  readonly cached_input_tokens: number | null;
  readonly cache_write_tokens: number | null;
  /** All output tokens, reasoning included. */
  readonly output_tokens: number | null;
  readonly reasoning_tokens: number | null;
}

/** Something that the router has worked around, such as a classifier that is down. */
export interface RouterNotice {
  readonly level: "info" | "warning";
  readonly message: string;
}

/** A `fetch` that chooses the effort of each model call, and passes every other request on. */
export interface RouterFetch {
  (input: string | URL | Request, init?: RequestInit): Promise<Response>;
  /**
   * Waits for the calls whose replies have not begun, stops background work, writes the log and closes the
   * state database. A later call opens them again. A program can end without it.
   */
  close(): Promise<void>;
}

/**
 * Makes a `fetch` to hand to an SDK. Nothing is opened until the first model call.
 *
 * @throws At once, if an option is unknown or has a wrong value.
 * @example
 * const client = new OpenAI({ fetch: createRouterFetch({ maxEffort: "high" }) });
 */
export function createRouterFetch(options?: RouterFetchOptions): RouterFetch;
