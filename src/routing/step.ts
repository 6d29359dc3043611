import { RejectedRequestError } from "../errors.ts";
import type { Decision } from "./decide.ts";
import { clientEffort, effortInForce, stepStart } from "./history.ts";
import type { Past } from "./lineage/find-lineage.ts";
import type { Lineage } from "./lineage/store.ts";
import type { Conversation } from "./wire.ts";

export const KINDS = ["step", "side", "unroutable"] as const;

/** What to send for one request, and the facts that the log keeps about it. */
export interface Step<Sent = unknown> extends Partial<Decision> {
  /** Absent when the request goes out untouched. */
  readonly body?: Sent;
  readonly kind: (typeof KINDS)[number];
  readonly model: string | null;
  readonly previousEffort?: string | undefined;
  readonly status?: Past["status"];
  readonly replayed?: number;
  /** Present when updates of ours go out. */
  readonly updates?: {
    /** The places among the outgoing items of those that may be retracted. */
    readonly indexes: readonly number[];
    /** Forgets the one at `index`, else the last, and gives the step without it. */
    retract(index: number | undefined): Promise<Step<Sent>>;
  };
  /**
   * Present where replies are signed. Gives the step that has the upstream drop what no longer matches, and
   * with `abandon` leaves out every update as well. Gives nothing if that would change nothing.
   */
  readonly relent?: ((abandon: boolean) => Promise<Step<Sent> | undefined>) | undefined;
  /** Takes back the relenting that led to this step, since it did not help. */
  readonly restore?: () => Promise<void>;
}

/** A refusal that the user's settings ask for. The log still gets the step's facts. */
export class RefusedStep extends RejectedRequestError {
  readonly step: Step;

  constructor(step: Step, code: string, message: string, status?: number) {
    super(code, message, status);
    this.step = step;
  }
}

export function untouched<Sent>(conversation: Conversation<Sent>, past: Past): Step<Sent> {
  const relent = conversation.binding ? spliced(conversation, past, past.lineage).relent : undefined;
  return {
    kind: "step",
    model: conversation.model.id,
    effort: clientEffort(conversation),
    status: past.status,
    relent,
  };
}

export function spliced<Sent>(conversation: Conversation<Sent>, past: Past, lineage: Lineage): Step<Sent> {
  const { items, detached } = conversation;
  const { updates, added } = lineage;
  const earlier = { ...lineage, updates: added ? updates.slice(0, -1) : updates };
  const indexes = updates.map(({ at }, before) => at + before);

  // A binding update can go only while no reply depends on it.
  const free = conversation.binding ? updates.findIndex(({ at }) => at >= stepStart(items)) : 0;

  async function revised(change: Partial<Lineage>): Promise<Step<Sent>> {
    await past.amend(change);
    return spliced(conversation, past, { ...lineage, ...change });
  }

  async function retract(index: number | undefined): Promise<Step<Sent>> {
    const blamed = updates[indexes.indexOf(index ?? -1)] ?? updates.at(-1);
    const step = await revised({ updates: updates.filter((update) => update !== blamed), added: false });
    return { ...step, source: "held", reason: "update_refused" };
  }

  async function relent(abandon: boolean): Promise<Step<Sent> | undefined> {
    if (abandon ? updates.length === 0 : lineage.lenient) return undefined;
    const step = await revised({ lenient: true, ...(abandon && { updates: [], added: false }) });
    return abandon
      ? { ...step, restore: () => past.amend({ updates, added, lenient: lineage.lenient }) }
      : step;
  }

  return {
    kind: "step",
    model: conversation.model.id,
    body: conversation.write(lineage),
    effort: detached && !added ? clientEffort(conversation) : effortInForce(items, lineage),
    previousEffort: past.sent > 0 ? effortInForce(items.slice(0, past.sent), earlier) : undefined,
    status: past.status,
    replayed: earlier.updates.length,
    updates: updates[free] && { indexes: indexes.slice(free), retract },
    relent: conversation.binding ? relent : undefined,
  };
}
