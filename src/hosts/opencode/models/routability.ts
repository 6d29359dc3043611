import { FAMILIES, type ModelFamily } from "../../../catalogue/families.ts";
import { nameToLookUp } from "../../../catalogue/model-name.ts";
import { wireOfPackage } from "../../../catalogue/opencode-packages.ts";
import type { Model } from "../../../routing/effort.ts";
import { type Fields, fields } from "../../../values.ts";

/** One of the host's models, in the terms that both generations share. */
export interface ModelDescription {
  readonly provider: string;
  /** Its id in the host, as in `provider/id`. */
  readonly id: string;
  /** Its id on the wire, which for Azure is the name of a deployment. */
  readonly wireId: string;
  /** The provider package that sends its requests. */
  readonly package: string;
  /** The provider's options under the model's own, and on OpenCode 2 the model's `body`. */
  readonly options: Fields;
}

interface Recognised {
  readonly family: ModelFamily;
  /** The id by which the model is recognised. */
  readonly knownAs: string;
  readonly model: Model;
}

export type Routability =
  | ({ readonly routable: true } & Recognised)
  /** `why` completes "It is not routed, because …". */
  | { readonly routable: false; readonly why: string };

/** The family of a model that takes updates. The host's id counts only if the id on the wire says nothing. */
export function recognise({ id, wireId }: Pick<ModelDescription, "id" | "wireId">): Recognised | undefined {
  const knownAs = nameToLookUp(wireId, id);
  const family = Object.values(FAMILIES).find(({ model }) => model(knownAs));
  const model = family?.model(knownAs);
  return family && model && { family, knownAs, model };
}

/** Whether effort updates can reach a model. */
export function routabilityOf(model: ModelDescription): Routability {
  const { package: name, options } = model;
  const known = recognise(model);
  if (!known)
    return { routable: false, why: "only GPT-6, Claude Opus 5 and later models take effort updates" };
  if (options.reasoningMode === "pro" || fields(options.reasoning).mode === "pro")
    return { routable: false, why: "pro mode takes no effort updates" };

  const wire = options.useCompletionUrls ? wireOfPackage("@ai-sdk/openai-compatible") : wireOfPackage(name);
  if ("families" in wire && wire.families.includes(known.family.name)) return { routable: true, ...known };
  const through = "speaks" in wire ? wire.speaks : "an API other than its maker's own";
  return { routable: false, why: `it is reached through ${through}, which carries no effort updates` };
}
