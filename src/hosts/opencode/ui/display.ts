import { duration, percent, tableLines } from "../../../format.ts";
import { EFFORTS } from "../../../routing/effort.ts";
import type { SessionStatus, StepSummary } from "../session-status.ts";

function sourceOf({ source, reason }: StepSummary): string {
  if (reason === "updates_unsupported") return "! fixed";
  if (reason === "updates_stripped") return "! stripped";
  return source === "fallback" ? "! fallback" : (source ?? "! not routed");
}

/** The few words beside the prompt, such as `jev · high`. */
export function footer(status: SessionStatus | undefined): string {
  const step = status?.current;
  const effort = step ? [sourceOf(step), step.effort ?? "default"] : [];
  const words = [...(status?.tier ? [`auto: ${status.tier}`] : []), ...effort].join(" · ");
  return step?.source === "shadow" ? `${words} (not routed)` : words;
}

function cachedShare(cached: number | null, input: number | null): string {
  return percent(cached === null || input === null ? null : cached / input);
}

/** What `/jev` shows. */
export function summary(status: SessionStatus | undefined): string {
  if (!status?.current && !status?.tier && !status?.recent.length) {
    return "No step of this conversation has been routed.\nPick a Jev Router model, or a model's jev variant.";
  }
  const mix = [...EFFORTS, "default"].filter((effort) => status.efforts[effort]);
  const steps = status.recent.map((step) => [
    step.effort ?? "default",
    sourceOf(step),
    step.verdict ?? "-",
    duration(Math.round(step.waited_ms ?? 0)),
    cachedShare(step.cached_input_tokens, step.input_tokens),
  ]);
  return [
    ...tableLines([["Effort", "Source", "Verdict", "Waited", "Cached"], ...steps], "left"),
    "",
    ...(status.tier ? [`Auto tier: ${status.tier}`] : []),
    `Effort mix: ${mix.map((effort) => `${status.efforts[effort]} ${effort}`).join(", ") || "-"}`,
    `Cached input: ${cachedShare(status.cachedTokens, status.inputTokens)}`,
    `Classifier wait: ${duration(Math.round(status.waitedMs))}`,
    `Log: ${status.log || "off"}`,
    ...status.warnings.map((warning) => `\n! ${warning}`),
  ].join("\n");
}
