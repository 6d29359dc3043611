import { EFFORTS } from "../../../routing/effort.ts";
import type { SessionStatus, StepSummary } from "../session-status.ts";

function sourceOf({ source, reason }: StepSummary): string {
  if (reason === "updates_unsupported") return "! fixed";
  return source === "fallback" ? "! fallback" : (source ?? "! not routed");
}

/** The few words beside the prompt, such as `jev · high`. */
export function footer(status: SessionStatus | undefined): string {
  const step = status?.current;
  const effort = step ? [sourceOf(step), step.effort ?? "default"] : [];
  const words = [...(status?.tier ? [`auto: ${status.tier}`] : []), ...effort].join(" · ");
  return step?.source === "shadow" ? `${words} (not routed)` : words;
}

const percent = (part: number | null, whole: number | null): string =>
  whole && part !== null ? `${Math.round((100 * part) / whole)}%` : "-";

const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

const row = (cells: readonly string[]): string =>
  cells
    .map((cell) => cell.padEnd(11))
    .join("")
    .trimEnd();

/** What `/jev` shows. */
export function summary(status: SessionStatus | undefined): string {
  if (!status?.current && !status?.tier && !status?.recent.length) {
    return "No step of this conversation has been routed.\nPick a Jev Router model, or a model's jev variant.";
  }
  const mix = [...EFFORTS, "default"].filter((effort) => status.efforts[effort]);
  return [
    row(["Effort", "Source", "Verdict", "Waited", "Cached"]),
    ...status.recent.map((step) =>
      row([
        step.effort ?? "default",
        sourceOf(step),
        step.verdict ?? "-",
        duration(step.waited_ms ?? 0),
        percent(step.cached_input_tokens, step.input_tokens),
      ]),
    ),
    "",
    ...(status.tier ? [`Auto tier: ${status.tier}`] : []),
    `Effort mix: ${mix.map((effort) => `${status.efforts[effort]} ${effort}`).join(", ") || "-"}`,
    `Cached input: ${percent(status.cachedTokens, status.inputTokens)}`,
    `Classifier wait: ${duration(status.waitedMs)}`,
    `Log: ${status.log || "off"}`,
    ...status.warnings.map((warning) => `\n! ${warning}`),
  ].join("\n");
}
