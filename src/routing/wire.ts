import type { Effort } from "./effort.ts";
import type { Lineage } from "./lineage/store.ts";
import type { Model } from "./model.ts";

/** One conversation format. `Body` is what the client sent, and `Sent` is what replaces it. */
export interface Wire<Body, Sent> {
  /** Throws a `RejectedRequestError` for a malformed body. */
  read(body: Body): Conversation<Sent> | Unroutable<Sent>;
}

export interface Unroutable<Sent = unknown> {
  readonly model: string | null;
  /** A fixed label for the log. */
  readonly unroutable: string;
  /** Its history, if binding updates must be replayed all the same. */
  readonly bound?: Conversation<Sent> | undefined;
}

/** An effort that the router states before the client's item number `at`, or last. */
export interface Update {
  readonly at: number;
  readonly effort: Effort;
}

export interface Item {
  /** `model` is whatever the model produced, and `result` is what a tool returned. */
  readonly kind: "user" | "model" | "result" | "update" | "compaction" | "other";
  /** The kind of text that the item may hold. Evidence looks for a prompt or for progress nowhere else. */
  readonly speaks?: "prompt" | "progress" | undefined;
  /**
   * Identifies the history up to and including this item. It is stored, so it can never change, and its chain
   * needs a seed that no other wire uses.
   */
  readonly hash: string;
  /** The effort that the caller states here. */
  readonly effort?: string | undefined;
  /** That statement is bookkeeping, and no wish of the caller's. */
  readonly echo?: boolean;
}

/** What a colleague could read in an item. Reminders, reasoning and opaque content yield nothing. */
export type Event =
  | { readonly type: "prompt" | "progress"; readonly text: string }
  | { readonly type: "call"; readonly id: string; readonly name: string; readonly text: string }
  | { readonly type: "result"; readonly id: string; readonly text: string; readonly failed?: boolean };

export interface Conversation<Sent = unknown> {
  readonly model: Model;
  /** The client's request-level effort. */
  readonly stated: string | undefined;
  readonly items: readonly Item[];
  /** The upstream holds the earlier history, out of the router's sight. */
  readonly detached: boolean;
  /** The body itself shows that this is no step of the agent's, but a compaction for example. */
  readonly side: boolean;
  /** Effort can change only with new input from the user, and then holds for the whole turn. */
  readonly perTurn?: boolean;
  /** Later replies are signed against each update, which must therefore be stored first and kept for ever. */
  readonly binding?: boolean;
  /** The client, and not `baseEffort`, sets the request-level effort: on every request, or on the first. */
  readonly clientBase?: "always" | "first";
  /** Results are remembered by the item's hash, so equal hashes must give equal events. */
  events(index: number): readonly Event[];
  /** Whether a recorded update may still stand where it is. */
  keeps(update: Update): boolean;
  /**
   * Where a new update would govern this step, leaving the first `sent` items as they went out. A place that
   * one of `updates` has is taken over from it. Without a place, the effort is held.
   */
  slot(sent: number, updates: readonly Update[]): number | undefined;
  /** The request with the lineage in it and nothing else changed. The updates come in rising order. */
  write(lineage: Lineage): Sent;
}
