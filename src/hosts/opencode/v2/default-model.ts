import { fields } from "../../../values.ts";
import type { ModelName } from "../model-names.ts";
import { PROVIDER_ID } from "../names.ts";
import type { HostModel, ModelEditor } from "./models.ts";

/** Before that of a model which has no date, whose own is 0. */
const OLDEST = -1;

/** Keeps our models from changing the host's choice where the user has set no `model`. `before` is that choice without them. */
export function keepDefaultModel(editor: ModelEditor, before: ModelName | undefined): void {
  // The host takes the newest model of any provider.
  for (const { id } of editor.list(PROVIDER_ID))
    editor.update(PROVIDER_ID, id, (model) => Object.assign(model, { time: { released: OLDEST } }));

  // But while it has only its own free models it has a favourite, which it drops once ours are listed.
  if (before?.provider !== "opencode" || editor.default.get()) return;
  const others = editor.list().filter(({ providerID, enabled }) => enabled && providerID !== PROVIDER_ID);
  if (others.every(isFree)) editor.default.set(before.provider, before.id);
}

function isFree({ providerID, cost }: HostModel): boolean {
  return providerID === "opencode" && ![cost].flat().some((tier) => fields(tier).input);
}
