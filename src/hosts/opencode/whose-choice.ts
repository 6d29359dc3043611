import { isSameModel } from "../../auto/choose-model.ts";
import { formatName, isAuto, type ModelName } from "./model-names.ts";
import type { AutoState } from "./session-state.ts";

/**
 * Who put a prompt's model in the picker. The hosts do not say: they keep a picker for each agent, and replace
 * "Auto" in it with the model that Auto chose.
 */
export type Chooser =
  /** It is Auto, or stands in for it. */
  | "auto"
  /** It came with a change to an agent in which Auto has not run, such as a Plan with its own model. */
  | "agent"
  | "user";

export function whoseChoice(
  selected: ModelName,
  agent: string,
  agentModel: ModelName | undefined,
  auto: AutoState | undefined,
): Chooser {
  if (isAuto(selected)) return "auto";
  if (!auto) return "user";
  const name = formatName(selected);
  const { model, shown, visited, pickers = { [agent]: [] } } = auto;
  // A client that names no model carries the visited agent's back with it.
  if (Object.hasOwn(pickers, agent))
    return [model, shown, visited, ...(pickers[agent] ?? [])].includes(name) ? "auto" : "user";
  return !isSameModel(agentModel, selected) && [model, shown].includes(name) ? "auto" : "agent";
}
