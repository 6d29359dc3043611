import { claudeModel } from "../../catalogue/models.ts";
import { counted, percent, whole } from "../../format.ts";
import { addToStanding, explainQuota, explainStanding } from "../../log/explain.ts";
import type { DecisionRecord } from "../../log/record.ts";
import { ranWithoutUpdates } from "../shared/log-figures.ts";

function wasRouted(record: DecisionRecord): boolean {
  const { kind, source } = record;
  return kind === "step" && source !== null && source !== "shadow" && !ranWithoutUpdates(record);
}

/** What was routed, the subscription's quota, and how to go on. `resume` is the command before a session's id. */
export function closingLines(records: readonly DecisionRecord[], resume: string | undefined): string[] {
  const steps = records.filter(({ kind }) => kind !== "side");
  if (steps.length === 0) return ["no step came through the router."];
  const quotas = records.flatMap(({ quota }) => (quota ? [quota] : []));
  const quota = explainQuota(quotas.at(-1), quotas.length > 1 ? quotas[0] : undefined, "when this run began");
  const routed = steps.filter(wasRouted);
  const session = routed.at(-1)?.session ?? "";
  const byRulesOnClaude = routed.some(({ source, model }) => source === "rules" && claudeModel(model ?? ""));
  return [
    summary(steps, routed),
    quota.length > 0 && `${quota.join("; ")}.`,
    byRulesOnClaude && "on Claude the built-in rules change little. Jev (JEV_API_KEY) judges each prompt.",
    // The command that the client has just printed would go without the updates, and lose the cache.
    resume && /^\w[\w-]*$/.test(session) && `resume with: ${resume} ${session}`,
  ].filter((line) => typeof line === "string");
}

/** For example "routed 12 of 13 steps (8 low, 4 high): 8 below your medium, 4 above, 0 at it; 91% of input was cached." */
function summary(steps: readonly DecisionRecord[], routed: readonly DecisionRecord[]): string {
  const efforts = [...Map.groupBy(routed, ({ effort }) => effort ?? "unknown")]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([effort, group]) => `${whole(group.length)} ${effort}`);
  const reasons = new Set(steps.flatMap(({ reason, source }) => reason ?? source ?? []));
  const detail = (routed.length > 0 ? efforts : [...reasons]).join(", ");

  const measured = steps.filter((record) => record.cached_input_tokens !== null);
  const input = measured.reduce((sum, record) => sum + (record.input_tokens ?? 0), 0);
  const cached = measured.reduce((sum, record) => sum + (record.cached_input_tokens ?? 0), 0);
  const share = `${whole(routed.length)} of ${counted(steps.length, "step")}`;
  const unchanged = routed.length > 0 && routed.every(({ effort, own_effort }) => effort === own_effort);
  const standing = routed.reduce(addToStanding, undefined);
  return [
    unchanged ? `kept your own effort in ${share}` : `routed ${share}`,
    detail && ` (${detail})`,
    standing && !unchanged ? `: ${explainStanding(standing)}` : "",
    input > 0 ? `; ${percent(cached / input)} of input was cached.` : ".",
  ].join("");
}
