import { claudeModel } from "../../catalogue/models.ts";
import { counted, percent, whole } from "../../format.ts";
import type { DecisionRecord } from "../../log/record.ts";
import { ranWithoutUpdates } from "../shared/log-figures.ts";

function wasRouted(record: DecisionRecord): boolean {
  const { kind, source } = record;
  return kind === "step" && source !== null && source !== "shadow" && !ranWithoutUpdates(record);
}

/** For example "routed 12 of 13 model calls (8 low, 4 high); 91% of input was cached." */
export function closingLine(records: readonly DecisionRecord[]): string {
  if (records.length === 0) return "no model call came through the router.";
  const routed = records.filter(wasRouted);
  const efforts = [...Map.groupBy(routed, ({ effort }) => effort ?? "unknown")]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([effort, steps]) => `${whole(steps.length)} ${effort}`);
  const reasons = new Set(records.flatMap(({ reason, source }) => reason ?? source ?? []));
  const detail = (routed.length > 0 ? efforts : [...reasons]).join(", ");

  const measured = records.filter((record) => record.cached_input_tokens !== null);
  const input = measured.reduce((sum, record) => sum + (record.input_tokens ?? 0), 0);
  const cached = measured.reduce((sum, record) => sum + (record.cached_input_tokens ?? 0), 0);
  const share = `${whole(routed.length)} of ${counted(records.length, "model call")}`;
  const unchanged = routed.length > 0 && routed.every(({ effort, own_effort }) => effort === own_effort);
  const byRulesOnClaude = routed.some(({ source, model }) => source === "rules" && claudeModel(model ?? ""));
  return [
    unchanged ? `kept your own effort in ${share}` : `routed ${share}`,
    detail && ` (${detail})`,
    input > 0 ? `; ${percent(cached / input)} of input was cached.` : ".",
    byRulesOnClaude
      ? " On Claude the built-in rules change little. Jev (JEV_API_KEY) judges each prompt."
      : "",
  ].join("");
}
