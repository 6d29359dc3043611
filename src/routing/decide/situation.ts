import { RejectedRequestError } from "../../errors.ts";
import type { Call, RoutingSettings } from "../call.ts";
import type { Classification } from "../classifier/client.ts";
import type { Effort } from "../effort.ts";
import type { StepEvidence } from "../evidence/summarise-step.ts";
import type { Trigger } from "../evidence/trigger.ts";
import type { FoundLineage, LineageStatus } from "../lineage/find-lineage.ts";
import type { Lineage } from "../lineage/lineage.ts";
import type { Conversation } from "../read/conversation.ts";
import type { Forecast } from "./prediction/verdict-history.ts";
import type { EffortChoices } from "./which-effort.ts";

/** Everything that is known about a request before it is decided. */
export interface Situation<Sent = unknown> {
  readonly conversation: Conversation<Sent>;
  readonly call: Call;
  readonly settings: RoutingSettings;
  readonly found: FoundLineage;
  readonly summary: StepEvidence;
  readonly efforts: EffortChoices;
  /** The effort that the client stated in the conversation's first request, or empty for none. */
  readonly firstEffort: string | undefined;
  /** A digest of the upstream and model. */
  readonly upstreamKey: string;
  /** The same with the credential. */
  readonly accountKey: string;
  readonly refused: Refused;
  /** The upstream accepts updates and then removes them. */
  readonly strips: boolean;
  readonly savesQuota: boolean;
  readonly draw: Draw | undefined;
  /** By `performance.now()`. */
  readonly startedAt: number;
}

/** The updates that the router has stopped offering to an account for now. */
export interface Refused {
  readonly all: boolean;
  readonly efforts: readonly Effort[];
}

/** A turn's place in the comparison that `compareWith` runs. */
export interface Draw {
  /** `<conversation>.<turn>`, both digests. A subagent's steps have their parent's. */
  readonly turn: string;
  /** The effort of the fixed arm. */
  readonly effort: Effort;
  /** None if the user steered this step or no update reaches the model, which leaves its turn out. */
  readonly arm: "routed" | "fixed" | undefined;
}

/** Where a step's effort came from. */
export type EffortSource = "classifier" | "predicted" | "pinned" | "repeat" | "held" | "fallback" | "shadow";

/** What to do with the lineage. */
export type Action =
  /** Send the earlier updates, if there are any, and record nothing. */
  | { readonly kind: "replay" }
  /** Send the earlier updates, so that the effort in force stays. */
  | { readonly kind: "keep" }
  /** Send the earlier updates, and a new one unless this effort is in force. */
  | { readonly kind: "set"; readonly effort: string }
  /** Send no update, and run at the request-level effort. */
  | { readonly kind: "no_updates" };

export interface Decision {
  readonly kind: "step" | "side" | "unroutable";
  readonly action: Action;
  readonly source?: EffortSource | undefined;
  /** A fixed label for the log. */
  readonly reason?: string | undefined;
  /** The answer that the step waited for. */
  readonly classification?: Classification | undefined;
  /** The answer that it did not wait for. */
  readonly pendingClassification?: Promise<Classification | undefined> | undefined;
  readonly forecast?: Forecast | undefined;
}

/** What the log keeps about a request. It holds nothing of the request itself, so a long reply pins no memory. */
export interface StepFacts extends Omit<Decision, "action"> {
  readonly model: string | undefined;
  /** The effort that governs the reply, if that is known. */
  readonly effort?: string | undefined;
  readonly trigger?: Trigger | undefined;
  readonly ownEffort?: string | undefined;
  /** A tag in the prompt has set the effort. */
  readonly isTagged?: boolean | undefined;
  readonly draw?: Draw | undefined;
  readonly previousEffort?: string | undefined;
  /** The request-level effort, which is the one that runs if the upstream strips updates. */
  readonly baseEffort?: string | undefined;
  readonly hasUpdates?: boolean | undefined;
  /** The upstream is known to remove the updates that went out. */
  readonly stripped?: boolean | undefined;
  readonly status?: LineageStatus | undefined;
  /** How many earlier updates were put back. */
  readonly replayed?: number | undefined;
  /** How often the request went to the upstream. */
  readonly sends?: number | undefined;
}

/** A request that has been decided and recorded. */
export interface Plan<Sent = unknown> extends Situation<Sent> {
  readonly decision: Decision;
  readonly lineage: Lineage;
}

/** A rejection that the user's settings ask for. The log still gets the step's facts. */
export class RejectedStepError extends RejectedRequestError {
  readonly facts: StepFacts;

  constructor(facts: StepFacts, code: string, message: string, status?: number) {
    super(code, message, status);
    this.facts = facts;
  }
}
