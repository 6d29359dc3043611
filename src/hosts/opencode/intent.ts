import type { Call } from "../../routing/call.ts";
import { isEffort } from "../../routing/effort.ts";
import { fields } from "../../values.ts";
import { PROVIDER_ID, VARIANT } from "./names.ts";

/** What the user has picked and configured in the host, for one request. */
export interface Selection {
  readonly provider: string;
  readonly variant: string | undefined;
  /** The effort that the variant sets. */
  readonly variantEffort?: string | undefined;
  /** The effort that the agent, else the model is configured with. */
  readonly configured?: string | undefined;
  /** The request is for a title, a summary or a compaction. */
  readonly side: boolean;
}

/** The effort in the first of these sets of options that has one. Each provider package has its own name for it. */
export function effortIn(...layers: readonly unknown[]): string | undefined {
  return layers
    .map(fields)
    .flatMap((each) => [
      each.reasoningEffort,
      each.effort,
      fields(each.reasoning).effort,
      fields(each.output_config).effort,
    ])
    .find((each) => typeof each === "string");
}

export type HostWishes = Pick<Call, "intent" | "hostEffort" | "effortIsTyped">;

/** `inRoute`: the option `route` covers the model, and the model can be routed. */
export function whatIsWanted(
  { provider, variant, variantEffort, configured, side }: Selection,
  inRoute: boolean,
): HostWishes {
  const optedIn = inRoute || provider === PROVIDER_ID || variant === VARIANT;
  if (side) return { intent: { kind: optedIn ? "side" : "not_routed_side" } };
  const picked = variant === VARIANT ? undefined : (variantEffort ?? [variant].find(isEffort));
  return {
    intent: { kind: optedIn ? "route" : "not_routed" },
    hostEffort: picked ?? configured,
    effortIsTyped: picked !== undefined,
  };
}
