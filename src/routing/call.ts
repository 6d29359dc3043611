import type { Classification } from "./classifier-client.ts";
import type { Effort } from "./effort.ts";
import type { ToolFailed } from "./evidence/recent-calls.ts";

/** What the user wants from the router for one request. */
export type Intent =
  /** Choose the effort. */
  | { readonly kind: "route" }
  /** Run at the effort that the user picked. */
  | { readonly kind: "pin"; readonly effort: Effort }
  /** A title, summary or compaction of a routed conversation. Its updates are replayed, and none is added. */
  | { readonly kind: "side" }
  /**
   * The user has not asked for routing. The request is left alone, unless its conversation was routed
   * earlier: then it keeps its updates, and runs at the user's own effort or the one picked.
   */
  | { readonly kind: "not_routed"; readonly effort?: Effort | undefined }
  /** A side request where the user has not asked for routing. It is left alone unless it has updates to replay. */
  | { readonly kind: "not_routed_side" };

export interface EffortBounds {
  readonly min: Effort;
  readonly max: Effort;
  /** Nobody has asked for `min`, so it does not hold for a user whose own effort is `none`. `max` may then be `none`. */
  readonly minIsDefault?: boolean | undefined;
}

/** What a host remembers of a session. Both fields are stored, and both can be set. */
export interface SessionHistory {
  /** Some step of it has been routed. */
  readonly routed?: boolean | undefined;
  /** Its latest step went out untouched, on this model and at this request-level effort (empty for none). */
  readonly unrouted?: { readonly model: string; readonly effort: string } | undefined;
}

/** What the host knows about a request, beyond its body. */
export interface Call {
  readonly signal: AbortSignal;
  readonly intent: Intent;
  readonly bounds: EffortBounds;
  /** The client's id for the conversation, if it sends one. */
  readonly conversationId?: string | undefined;
  /** For a subagent, the `conversationId` of the conversation that started it. */
  readonly parentId?: string | undefined;
  /** The user has set this request's effort or bounds by hand, with `/jev` or a header. */
  readonly steered?: boolean | undefined;
  /** The client's credential, which tells users apart who send no id. Only a digest is kept. */
  readonly credential?: string | undefined;
  /** Tells upstreams apart. Only a digest is kept. */
  readonly upstream: string;
  /** The credential that the upstream gets, if that is not the client's. Only a digest is kept. */
  readonly upstreamCredential?: string | undefined;
  /** The host would leave out any update of ours. */
  readonly hostDropsUpdates?: boolean | undefined;
  /** The request-level effort comes from a variant that the user picked, which is a pin and no new base. */
  readonly hasVariants?: boolean | undefined;
  /** The user's own effort where the request states none, if that is not the model's default. */
  readonly defaultEffort?: Effort | undefined;
  /** Ask for summaries of the model's reasoning, if the request does not. */
  readonly wantsSummaries?: boolean | undefined;
  readonly sessionHistory?: SessionHistory | undefined;
  /** This step's verdict, if it was asked for ahead of time. */
  readonly prefetched?: Promise<Classification | undefined> | undefined;
  readonly toolFailed?: ToolFailed | undefined;
}

export function isOptedIn({ kind }: Intent): boolean {
  return kind !== "not_routed" && kind !== "not_routed_side";
}

export function isSide({ kind }: Intent): boolean {
  return kind === "side" || kind === "not_routed_side";
}

/** The same request with routing turned off. An effort that the user picked still holds. */
export function withoutRouting(intent: Intent): Intent {
  return isSide(intent) ? { kind: "not_routed_side" } : { kind: "not_routed", effort: pickedEffort(intent) };
}

export function pickedEffort(intent: Intent): Effort | undefined {
  return "effort" in intent ? intent.effort : undefined;
}

/** The request-level effort at which this session has been running on `model` without the router. */
export function unroutedEffort({ sessionHistory }: Call, model: string): string | undefined {
  return sessionHistory?.unrouted?.model === model ? sessionHistory.unrouted.effort : undefined;
}
