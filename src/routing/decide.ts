import { once } from "node:events";
import { CLASSIFIERS } from "./classifier.ts";
import type { Classification, ClassifierClient } from "./classifier-client.ts";
import { between, clamp, type Effort, isEffort } from "./effort.ts";
import { effortQuestion } from "./effort-question.ts";
import { type Gather, isRoutine, type ToolFailed } from "./evidence/gather-evidence.ts";
import { callerChange, clientEffort, hasNewInput } from "./history.ts";
import type { Past } from "./lineage/find-lineage.ts";
import type { Verdict } from "./lineage/store.ts";
import type { Predictor } from "./predictor.ts";
import type { Conversation } from "./wire.ts";

export const SOURCES = [
  ...CLASSIFIERS,
  "predicted",
  "pinned",
  "repeat",
  "held",
  "fallback",
  "shadow",
] as const;

/** What the user chose about deciding. */
export interface Controls {
  readonly baseEffort: Effort;
  readonly minEffort: Effort;
  readonly maxEffort: Effort;
  readonly fallback: "fixed" | "previous" | "error";
  readonly fallbackEffort: Effort;
  readonly shadow: boolean;
  readonly unroutable: "pass" | "reject";
}

export interface Seen {
  readonly routed?: boolean | undefined;
  /** While it is not routed: its model, and its request-level effort or empty for none. */
  readonly unrouted?: { readonly model: string; readonly effort: string } | undefined;
}

/** What the host knows about a request, beyond its body. */
export interface Call {
  readonly signal: AbortSignal;
  /** A title, compaction or summary request. */
  readonly side?: boolean | undefined;
  /** The effort variant that the user picked. */
  readonly pin?: Effort | undefined;
  /** The user has not asked for routing, so the request is left alone unless it has a lineage to keep. */
  readonly unchosen?: boolean | undefined;
  /** What the host remembers of the session, which tells conversations apart that open alike. */
  readonly seen?: Seen | undefined;
  /** Updates cannot reach the model on this path. */
  readonly fixed?: boolean | undefined;
  /** This step's verdict, if it was asked for ahead of time. */
  readonly foreseen?: Promise<Classification | undefined> | undefined;
  readonly toolFailed?: ToolFailed | undefined;
}

export interface Decision {
  /** Absent when the effort in force stays. */
  readonly effort?: string | undefined;
  readonly source: (typeof SOURCES)[number];
  readonly reason?: string;
  /** The answer that the step waited for. */
  readonly classification?: Classification;
  /** The answer that it did not wait for. */
  readonly pending?: Promise<Classification | undefined>;
}

export interface Deciders {
  readonly controls: Controls;
  readonly judge: ClassifierClient;
  readonly gather: Gather;
  /** Absent when every step is to wait. */
  readonly predictor?: Predictor | undefined;
}

export function verdictOf(classification: Classification | undefined): Verdict | undefined {
  const answer = classification?.answer;
  return answer && isEffort(answer.choice)
    ? { effort: answer.choice, confidence: answer.confidence }
    : undefined;
}

export function allowedEfforts(
  { minEffort, maxEffort }: Controls,
  { model }: Conversation,
): readonly Effort[] {
  return between(minEffort, maxEffort, model.efforts);
}

/** The first line that applies wins. */
export async function decide(
  { controls, judge, gather, predictor }: Deciders,
  conversation: Conversation,
  past: Past,
  call: Call,
): Promise<Decision> {
  if (past.decided) return { source: "repeat" };
  if (!past.complete) return { source: "held", reason: "store_unavailable" };

  if (conversation.perTurn && !hasNewInput(conversation.items))
    return { source: "held", reason: "tool_loop" };

  const allowed = allowedEfforts(controls, conversation);
  const variant = call.pin && clamp(call.pin, conversation.model.efforts);
  const own = clientEffort(conversation) ?? conversation.model.defaultEffort;
  const pin =
    variant ??
    (call.unchosen ? own : callerChange(conversation)) ??
    (allowed.length === 1 ? allowed[0] : undefined);
  if (pin) return { effort: pin, source: "pinned" };

  const question = () => effortQuestion(gather(conversation, call.toolFailed), allowed, conversation.perTurn);
  if (controls.shadow) return { effort: own, source: "shadow", pending: judge.askInBackground(question()) };
  if (conversation.slot(past.sent, past.lineage.updates) === undefined)
    return { source: "held", reason: "no_slot" };

  const asked = question();
  const basis =
    isRoutine(asked.state) && past.basis && allowed.includes(past.basis.effort) ? past.basis : undefined;
  const record = basis && (await predictor?.trackRecord(judge.id, conversation.model.id));
  const scored = <J extends Classification | undefined>(classification: J): J => {
    const next = verdictOf(classification);
    if (basis && next) record?.score(basis, next.effort);
    return classification;
  };
  if (basis && record?.trusts(basis) && judge.dependable()) {
    call.signal.throwIfAborted();
    return { effort: basis.effort, source: "predicted", pending: judge.askInBackground(asked).then(scored) };
  }

  const classification = scored(
    (call.foreseen ? await awaitForeseen(call.foreseen, call.signal) : undefined) ??
      (await judge.ask(asked, call.signal)),
  );
  const verdict = verdictOf(classification);
  if (verdict) return { effort: clamp(verdict.effort, allowed), source: judge.name, classification };
  const previous = controls.fallback === "previous" ? past.lineage.verdict?.effort : undefined;
  return { effort: clamp(previous ?? controls.fallbackEffort, allowed), source: "fallback", classification };
}

async function awaitForeseen(
  foreseen: NonNullable<Call["foreseen"]>,
  signal: AbortSignal,
): Promise<Classification | undefined> {
  const started = performance.now();
  signal.throwIfAborted();
  const classification = await Promise.race([foreseen, once(signal, "abort").then(() => undefined)]);
  return classification && { ...classification, waitedMs: performance.now() - started };
}
