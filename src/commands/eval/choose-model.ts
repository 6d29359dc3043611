import { gptModel, modelOf } from "../../catalogue/models.ts";
import { UserFacingError } from "../../errors.ts";
import { formatName, isAuto, type ModelName, parseName } from "../../hosts/opencode/models/names.ts";
import { routabilityOf } from "../../hosts/opencode/models/routability.ts";
import { PROVIDER_ID, VARIANT } from "../../hosts/opencode/names.ts";
import type { Model } from "../../routing/effort.ts";
import { type HostView, modelKey } from "../shared/ask-opencode.ts";
import { modelFor, obstacleTo } from "../shared/forecast.ts";

export interface ChosenModel {
  readonly name: ModelName;
  readonly known: Model | undefined;
  /** If it is not the user's own: a sentence that says so, and why. */
  readonly substitution?: string;
}

/** `why` completes "It cannot be compared, because …". */
type ModelLookup = { readonly known: Model } | { readonly why: string };

const DEFAULT_MODEL: ModelName = { provider: PROVIDER_ID, id: "gpt-6-astra" };

/** What is known of a model, if it can be routed. Only the host knows which wire one of the user's own speaks. */
function lookUp(view: HostView | undefined, name: ModelName): ModelLookup {
  const ifKnown = (known: Model | undefined): ModelLookup =>
    known ? { known } : { why: "it is not known to take effort updates" };
  if (isAuto(name)) return { why: "Auto changes the model, and is compared as the arm auto" };
  if (name.provider === PROVIDER_ID) return ifKnown(gptModel(name.id));
  if (!name.provider) return { why: "it is not written as provider/model" };

  if (!view) return ifKnown(modelOf(name.id));
  const model = view.models.get(modelKey(name));
  if (!model) return { why: "OpenCode does not offer it" };
  const routability = routabilityOf(model);
  if (!routability.routable) return routability;
  return obstacleTo(model, view) ?? { known: routability.model };
}

function substitute(cause: string): ChosenModel {
  return {
    name: DEFAULT_MODEL,
    known: gptModel(DEFAULT_MODEL.id),
    substitution: `${cause} ${formatName(DEFAULT_MODEL)} runs instead, unless you name another with --model.`,
  };
}

/** The model of `--model`, else the one that the user's next prompt would run on, else a default. */
export function chooseModel(given: string | undefined, view: HostView | undefined): ChosenModel {
  const name = given === undefined ? view && modelFor(view, view.agents[0]) : parseName(given);
  if (!name)
    return substitute(view ? "You have no default model." : "OpenCode could not be asked for your model.");
  const found = lookUp(view, name);
  if ("known" in found)
    return { name: { ...name, variant: name.provider === PROVIDER_ID ? undefined : VARIANT }, ...found };
  if (given === undefined)
    return substitute(`Your model ${modelKey(name)} cannot be compared, because ${found.why}.`);
  throw new UserFacingError(
    "invalid_flag",
    `The model "${given}" cannot be compared, because ${found.why}. Try --model ${formatName(DEFAULT_MODEL)}.`,
  );
}

/** The other agents whose own model cannot be routed, as `name (provider/model)`. No log shows their requests. */
export function unseenAgents(view: HostView): string[] {
  return view.agents
    .slice(1)
    .flatMap(({ name, model }) =>
      model && !isAuto(model) && "why" in lookUp(view, model) ? `${name} (${modelKey(model)})` : [],
    );
}
