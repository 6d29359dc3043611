import { formatName, type ModelName } from "../../hosts/opencode/models/names.ts";
import { type HostView, modelKey } from "../shared/host/view.ts";

// Each function says what an edit has changed that it should not have, in a sentence for the user.

export function lostPlugins(before: HostView, after: HostView): string | undefined {
  const lost = before.otherPlugins.filter((spec) => !after.otherPlugins.includes(spec));
  // A spec may be a URL with a token in it.
  const names = lost.map((spec) => spec.replace(/\/\/[^/@]*@/, "//"));
  return lost.length > 0 ? `OpenCode would no longer load ${names.join(", ")}.` : undefined;
}

export function changedDefault(before: HostView, after: HostView): string | undefined {
  if (!before.model) return undefined;
  const was = modelKey(before.model);
  if (after.model && modelKey(after.model) === was) return undefined;
  const now = after.model ? formatName(after.model) : "none";
  return `The default model would change from ${was} to ${now}. Name the one that you want with --model.`;
}

export function lostModel(before: HostView, after: HostView): string | undefined {
  const used = [after.model, ...after.agents.map(({ model }) => model)];
  const isLost = (model: ModelName | undefined): model is ModelName =>
    model !== undefined &&
    before.models?.has(modelKey(model)) === true &&
    after.models?.has(modelKey(model)) === false;
  const lost = used.find(isLost);
  return lost && `OpenCode would no longer have ${modelKey(lost)}.`;
}
