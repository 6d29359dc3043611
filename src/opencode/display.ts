import { EFFORTS } from "../routing/effort.ts";
import type { Shown, Tally } from "./tally.ts";

function sourceOf({ source, reason }: Shown): string {
  if (reason === "updates_unsupported") return "! fixed";
  return source === "fallback" ? "! fallback" : (source ?? "! not routed");
}

/** The few words beside the prompt, such as `jev · high`. */
export function footer(tally: Tally | undefined): string {
  const step = tally?.current;
  const effort = step ? [sourceOf(step), step.effort ?? "default"] : [];
  const words = [...(tally?.tier ? [`auto: ${tally.tier}`] : []), ...effort].join(" · ");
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
export function summary(tally: Tally | undefined): string {
  if (!tally?.current && !tally?.tier && !tally?.recent.length) {
    return "No step of this conversation has been routed.\nPick a Jev Router model, or a model's jev variant.";
  }
  const mix = [...EFFORTS, "default"].filter((effort) => tally.efforts[effort]);
  return [
    row(["Effort", "Source", "Verdict", "Waited", "Cached"]),
    ...tally.recent.map((step) =>
      row([
        step.effort ?? "default",
        sourceOf(step),
        step.verdict ?? "-",
        duration(step.waited_ms ?? 0),
        percent(step.cached_input_tokens, step.input_tokens),
      ]),
    ),
    "",
    ...(tally.tier ? [`Auto tier: ${tally.tier}`] : []),
    `Effort mix: ${mix.map((effort) => `${tally.efforts[effort]} ${effort}`).join(", ") || "-"}`,
    `Cached input: ${percent(tally.cachedTokens, tally.inputTokens)}`,
    `Classifier wait: ${duration(tally.waitedMs)}`,
    `Log: ${tally.log || "off"}`,
    ...tally.warnings.map((warning) => `\n! ${warning}`),
  ].join("\n");
}
