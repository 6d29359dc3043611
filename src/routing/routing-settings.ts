import type { Effort } from "./effort.ts";

/** The user's settings that hold for every request. Effort bounds can vary, and so come with the call. */
export interface RoutingSettings {
  readonly baseEffort: Effort | undefined;
  readonly compareWith: Effort | undefined;
  readonly fallback: "rules" | "fixed" | "previous" | "error";
  readonly fallbackEffort: Effort;
  readonly saveQuotaAt: number | undefined;
  readonly shadow: boolean;
  readonly unroutable: "pass" | "reject";
}
