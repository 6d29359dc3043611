import { counted, dollars, duration, percent, tableLines } from "../../../format.ts";
import { explainQuota, explainStanding, explainStep } from "../../../log/explain.ts";
import { EFFORTS } from "../../../routing/effort.ts";
import type { AutoStatus, SessionStatus } from "../session/status.ts";
import type { Steering } from "../steering/command.ts";

/** What `/jev` has set, such as `cap medium, next turn max`. */
function steeringWords({ off, floor, cap, effort, begun }: Steering): string {
  const turn = effort && `${begun ? "this" : "next"} turn ${effort}`;
  return [off && "jev off", floor && `floor ${floor}`, cap && `cap ${cap}`, turn].filter(Boolean).join(", ");
}

function autoWords(auto: AutoStatus): string {
  if (auto.kind === "paused") return "Auto paused";
  if (auto.kind === "waiting") return "Auto waits";
  const tier = auto.tier && (auto.held ? `kept for ${auto.tier}` : auto.tier);
  return `Auto: ${auto.model}${tier ? ` (${tier})` : ""}`;
}

/** The few words beside the prompt, such as `[cap high] low · after a read · jev 82%`. */
export function badge({ steering = {}, auto, current }: Partial<SessionStatus> = {}): string {
  const set = steeringWords(steering);
  const step = current ? [current.effort ?? "default", explainStep(current)] : [];
  return `${set && `[${set}]`} ${[...(auto ? [autoWords(auto)] : []), ...step].join(" · ")}`.trim();
}

function cachedShare(cached: number | null, input: number | null): string {
  return percent(cached === null || input === null ? null : cached / input);
}

function costWords(cost: ConversationCost | undefined): string {
  // A subscription or a custom model has no prices in OpenCode, which then counts 0.
  if (!cost?.total) return "not known to OpenCode";
  const { total, subagents, ofSubagents } = cost;
  return (
    dollars(total) +
    (subagents ? `, including ${dollars(ofSubagents)} for ${counted(subagents, "subagent")}` : "")
  );
}

/** What `/jev` shows. */
export function summary(status: SessionStatus, cost: ConversationCost | undefined): string {
  const mix = [...EFFORTS, "default"].filter((effort) => status.efforts[effort]);
  const steps = status.recent.map((step) => [
    step.effort ?? "default",
    explainStep(step) + (step.source === "shadow" && step.verdict ? `, verdict ${step.verdict}` : ""),
    duration(Math.round(step.waited_ms ?? 0)),
    cachedShare(step.cached_input_tokens, step.input_tokens),
  ]);
  const set = steeringWords(status.steering);
  return [
    // A short terminal cuts off the end.
    ...status.warnings.map((warning) => `! ${warning}\n`),
    ...(steps.length > 0
      ? tableLines([["Effort", "Why", "Waited", "Cached"], ...steps], "left")
      : ["No step of this conversation has been routed."]),
    "",
    ...(set ? [`Set with /jev: ${set}`] : []),
    ...(status.auto ? [autoWords(status.auto)] : []),
    `Cost: ${costWords(cost)}`,
    ...explainQuota(status.quota, status.firstQuota),
    ...(status.standing ? [`Steps: ${explainStanding(status.standing)}`] : []),
    `Effort mix: ${mix.map((effort) => `${status.efforts[effort]} ${effort}`).join(", ") || "-"}`,
    `Cached input: ${cachedShare(status.cachedTokens, status.inputTokens)} · Classifier wait: ${duration(Math.round(status.waitedMs))}`,
    ...(steps.length > 0 ? [`Log: ${status.log || "off"}`] : []),
    "Enter to steer, Esc to close.",
  ].join("\n");
}

export interface PricedSession {
  readonly id: string;
  readonly cost?: number | undefined;
}

/** In dollars, by the host's own count, which unlike our log includes the steps that were not routed. */
export interface ConversationCost {
  readonly total: number;
  readonly ofSubagents: number;
  readonly subagents: number;
}

export async function conversationCost(
  session: PricedSession,
  childrenOf: (id: string) => Promise<readonly PricedSession[]>,
): Promise<ConversationCost> {
  const children = await Promise.all(
    (await childrenOf(session.id)).map((each) => conversationCost(each, childrenOf)),
  );
  const ofSubagents = children.reduce((sum, { total }) => sum + total, 0);
  const subagents = children.reduce((sum, child) => sum + 1 + child.subagents, 0);
  return { total: (session.cost ?? 0) + ofSubagents, ofSubagents, subagents };
}
