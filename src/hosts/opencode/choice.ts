import type { Call } from "../../routing/decide.ts";
import { isEffort } from "../../routing/effort.ts";
import { PROVIDER_ID, VARIANT } from "./names.ts";

export type Choice = Pick<Call, "pin" | "unchosen">;

/** What the user's pick of model and variant asks of the router. `effort` is the variant's, if it has one. */
export function choiceOf(provider: string, variant: string | undefined, effort: unknown): Choice {
  if (variant === VARIANT) return {};
  const pin = [effort, variant].find(isEffort);
  return provider === PROVIDER_ID ? { pin } : { pin, unchosen: true };
}
