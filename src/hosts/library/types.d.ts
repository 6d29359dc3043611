// The library's public types. They import none of our sources, so a consumer's compiler never reads those.
import type { ReasoningEffort, RouterDecision, RouterSettings } from "../../../schemas/library.js";

export type { ReasoningEffort, RouterDecision };

/** An option that is left out is read from its `JEV_*` variable, if it has one. */
export interface RouterFetchOptions extends RouterSettings {
  /** Sends the requests. The classifier's calls never go through it. Default: the global `fetch`. */
  fetch?: ((input: string | URL | Request, init?: RequestInit) => Promise<Response>) | undefined;
  /** Called once for each model call, when its reply has been read, has failed or was cancelled. */
  onDecision?: ((decision: RouterDecision) => void) | undefined;
  /** Called once when a trouble begins, and once when it ends. Default: warnings go to `console.warn`. */
  onNotice?: ((notice: RouterNotice) => void) | undefined;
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
   * Waits for the calls whose replies have not begun. Then, or once the last open reply has ended, it stops
   * background work, writes the log and closes the state database. A later call opens them again. A program can
   * end without it.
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
