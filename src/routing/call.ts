import type { Classification } from "./classifier/client.ts";
import type { EffortBounds } from "./decide/which-effort.ts";
import type { Effort } from "./effort.ts";
import type { ToolFailed } from "./evidence/recent-calls.ts";
import type { Conversation } from "./read/conversation.ts";

/** What the user wants from the router for one request. */
export type Intent =
  /** Choose the effort. */
  | { readonly kind: "route" }
  /** Run at the effort that `/jev` or a header names. */
  | { readonly kind: "pin"; readonly effort: Effort }
  /** A title, summary or compaction of a routed conversation. Its updates are replayed, and none is added. */
  | { readonly kind: "side" }
  /**
   * The user has not asked for routing. The request is left alone, unless its conversation was routed
   * earlier: then it keeps its updates, and runs at the user's own effort.
   */
  | { readonly kind: "not_routed" }
  /** A side request where the user has not asked for routing. It is left alone unless it has updates to replay. */
  | { readonly kind: "not_routed_side" };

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
  /** The host knows what the user has picked and configured, so a change in the request is no sign of typing. */
  readonly hasVariants?: boolean | undefined;
  /** The effort that the user has picked or configured in such a host. The request may not show it. */
  readonly hostEffort?: string | undefined;
  /** The user has typed the client's effort, as a variant or on a command line. */
  readonly effortIsTyped?: boolean | undefined;
  /** What `/jev floor` and `/jev cap` have set. It is in `bounds` too. */
  readonly commandBounds?: EffortBounds | undefined;
  /** Whoever writes the prompts also pays for them, and so may steer with a tag. */
  readonly readsTags?: boolean | undefined;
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

/** A title, summary or compaction, which no later request continues. The host may say so, or the body. */
export function isSideRequest({ purpose }: Conversation, { intent }: Call): boolean {
  return purpose.kind === "side" || isSide(intent);
}

export function withoutRouting(intent: Intent): Intent {
  return { kind: isSide(intent) ? "not_routed_side" : "not_routed" };
}

/** The request-level effort at which this session has been running on `model` without the router. */
export function unroutedEffort({ sessionHistory }: Call, model: string): string | undefined {
  return sessionHistory?.unrouted?.model === model ? sessionHistory.unrouted.effort : undefined;
}

/** The user's settings that hold for every request. Effort bounds can vary, and so come with the call. */
export interface RoutingSettings {
  readonly baseEffort: Effort | undefined;
  readonly compareWith: Effort | undefined;
  readonly fallback: "rules" | "fixed" | "previous" | "error";
  readonly fallbackEffort: Effort;
  readonly saveQuotaAt: number | undefined;
  readonly shadow: boolean;
  readonly unroutable: "pass" | "reject";
}
