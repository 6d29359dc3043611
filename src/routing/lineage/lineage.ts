import type { Effort } from "../effort.ts";
import type { Trigger } from "../evidence/trigger.ts";

/** An effort that the router states before the client's item number `at`, or last. */
export interface Update {
  readonly at: number;
  readonly effort: Effort;
}

export interface Verdict {
  readonly effort: Effort;
  readonly confidence: number | null;
}

/** What the predictor remembers of one conversation. It is stored with the lineage, so it stays small. */
export interface VerdictHistory {
  /** The last few verdicts, newest first. */
  readonly efforts: readonly Effort[];
  /** How sure the newest was. */
  readonly confidence: number | null;
  /** The last verdict for each kind of step. */
  readonly byTrigger: Readonly<Partial<Record<Trigger, Effort>>>;
  /** Rises by one for each guess that fell short, and fades with each that did not. */
  readonly shortfalls: number;
  /** The latest step has no verdict, or none yet. */
  readonly behind?: boolean | undefined;
}

/** How far a thread has come: what the router must know of the items that the upstream holds. */
export interface ThreadPosition {
  /** Their number, the last reply included. */
  readonly length: number;
  /** The `threadHash` of the last of them. */
  readonly hash: string;
  /** The last effort that the client itself stated among them. */
  readonly statement?: { readonly at: number; readonly effort: string } | undefined;
  /** The index of the last of them that summarises what came before it. */
  readonly compactionAt?: number | undefined;
}

/** What the router added to one history. It is stored: see `stores/format.ts`. */
export interface Lineage {
  /** The request-level effort that went out, or empty for none. */
  readonly base: string;
  /** The request-level effort that the user asked for then. Records of 0.1.0 lack it. */
  readonly requested?: string | undefined;
  /** The effort that the client stated in its first request, or empty for none. Records before 0.3.0 lack it. */
  readonly firstEffort?: string | undefined;
  readonly updates: readonly Update[];
  /** The last update was added by the request that ends with this history. */
  readonly addedUpdate?: boolean | undefined;
  /** Some thinking no longer matches its history, so every request asks the upstream to drop that thinking. */
  readonly dropsThinking?: boolean | undefined;
  /** The length of the history when that began. Thinking from there on matches, and a wire may keep it. */
  readonly dropsThinkingBefore?: number | undefined;
  /** Whether the router asks for reasoning summaries. Some accounts are refused them, and are not asked again. */
  readonly summaries?: "asked" | "refused" | undefined;
  /** Sends the header that updates need, with or without one. A thread's first request fixes its headers. */
  readonly updateHeader?: boolean | undefined;
  /** The conversation's latest verdict. */
  readonly verdict?: Verdict | undefined;
  readonly verdicts?: VerdictHistory | undefined;
  /** Every request so far ran under shadow, at the user's own effort. */
  readonly onlyWatched?: boolean | undefined;
  /**
   * The classifier failed on this first request. Until it is answered, the same request is a retry and goes out
   * the same. After that it is decided again, or one failure would decide every later "hi".
   */
  readonly fallback?: "unanswered" | "answered" | undefined;
  /** Under `compareWith`, the turn that this history is in. */
  readonly comparedTurn?: string | undefined;
  /** The models that take no updates and have refused these. They stay for the model that they were sent to. */
  readonly refusedBy?: readonly string[] | undefined;
  /** Present in the record that is kept under a thread reply's id. */
  readonly thread?: ThreadPosition | undefined;
}

/** Whether shadow is on and has been since the conversation began, so that its requests stay as they are. */
export function isOnlyWatched(shadow: boolean, recorded: Lineage | undefined): boolean {
  return shadow && (!recorded || recorded.onlyWatched === true);
}

/** What a longer history, or a branch, takes over from a record. */
export function inherited(lineage: Lineage): Lineage {
  const { addedUpdate: _added, fallback: _fallback, thread: _thread, ...carriedOn } = lineage;
  return carriedOn;
}
