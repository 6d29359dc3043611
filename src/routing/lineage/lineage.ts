import type { Verdict } from "../classifier/effort-question.ts";
import type { Effort } from "../effort.ts";
import type { Trigger } from "../evidence/trigger.ts";
import type { Edit, ThreadPosition } from "../read/conversation.ts";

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

/** What the router added to one history, and what its next request must know. It is stored: see `stores/format.ts`. */
export interface Lineage extends Edit {
  /** The effort that the client stated in its first request, or empty for none. Records before 0.3.0 lack it. */
  readonly firstEffort?: string | undefined;
  /** The last update was added by the request that ends with this history. */
  readonly addedUpdate?: boolean | undefined;
  /** The conversation's latest verdict. */
  readonly verdict?: Verdict | undefined;
  readonly verdicts?: VerdictHistory | undefined;
  /** Every request so far ran under shadow, at the user's own effort. */
  readonly onlyWatched?: boolean | undefined;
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
  const { addedUpdate: _added, thread: _thread, ...carriedOn } = lineage;
  return carriedOn;
}
