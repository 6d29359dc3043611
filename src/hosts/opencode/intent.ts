import type { Intent } from "../../routing/call.ts";
import { type Effort, isEffort } from "../../routing/effort.ts";
import { fields } from "../../values.ts";
import { PROVIDER_ID, VARIANT } from "./names.ts";

/** What the user has picked and configured in the host, for one request. */
export interface Selection {
  readonly provider: string;
  readonly variant: string | undefined;
  /** The effort that the variant, else the agent, else the model is configured with. */
  readonly effort: Effort | undefined;
  /** The request is for a title, a summary or a compaction. */
  readonly side: boolean;
}

/** The effort in the first of these sets of options that has one. Each provider package has its own name for it. */
export function effortIn(...layers: readonly unknown[]): Effort | undefined {
  return layers
    .map(fields)
    .flatMap((each) => [
      each.reasoningEffort,
      each.effort,
      fields(each.reasoning).effort,
      fields(each.output_config).effort,
    ])
    .find(isEffort);
}

/** `inRoute`: the option `route` covers the model, and the model can be routed. */
export function intentOf({ provider, variant, effort, side }: Selection, inRoute: boolean): Intent {
  const optedIn = inRoute || provider === PROVIDER_ID || variant === VARIANT;
  if (side) return { kind: optedIn ? "side" : "not_routed_side" };
  // Picking the `jev` variant is a narrower choice than any configured effort.
  const picked = variant === VARIANT ? undefined : (effort ?? [variant].find(isEffort));
  if (!optedIn) return { kind: "not_routed", effort: picked };
  return picked ? { kind: "pin", effort: picked } : { kind: "route" };
}
