import type { Intent } from "../../routing/call.ts";
import { isEffort } from "../../routing/effort.ts";
import { PROVIDER_ID, VARIANT } from "./names.ts";

/** What the user has picked in the host, for one request. */
export interface Selection {
  readonly provider: string;
  readonly variant: string | undefined;
  /** The effort that the variant sets, if it sets one. */
  readonly effort: unknown;
  /** The request is for a title, a summary or a compaction. */
  readonly side: boolean;
}

export function intentOf({ provider, variant, effort, side }: Selection): Intent {
  const optedIn = provider === PROVIDER_ID || variant === VARIANT;
  if (side) return { kind: optedIn ? "side" : "not_routed_side" };
  const picked = variant === VARIANT ? undefined : [effort, variant].find(isEffort);
  if (!optedIn) return { kind: "not_routed", effort: picked };
  return picked ? { kind: "pin", effort: picked } : { kind: "route" };
}
