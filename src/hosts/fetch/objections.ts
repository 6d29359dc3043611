import type { Call } from "../../routing/decide.ts";
import type { Notices } from "../../routing/notices.ts";
import type { Step } from "../../routing/step.ts";

// What the user is told when an upstream will not take the router's updates.

export function noteFixedEffort(
  notices: Notices,
  path: string,
  model: string,
  effort: string | undefined,
): void {
  notices.raise(
    `no updates ${path}`,
    `Effort updates cannot reach ${model} on this upstream or login. Effort stays at ${effort ?? "its default"}, since changing it would cost the prompt cache.`,
  );
}

export function noteRetraction(notices: Notices): void {
  notices.raise("update refused", "The upstream refused an effort update, so it was withdrawn.");
}

export function noteLostThinking(notices: Notices, session: string | undefined): void {
  notices.raise(
    `lost thinking ${session?.slice(0, 128)}`,
    "Claude's earlier thinking no longer matches this conversation, because the client rewrote its history, an earlier effort is no longer allowed, or the router's record of it is gone. That thinking is dropped from now on, which costs the prompt cache once.",
  );
}

/** The store knows neither the history nor the session, so thinking that is dropped may point to a lost record. */
export function mayBeLost({ status }: Step, { seen }: Pick<Call, "seen">): boolean {
  return status === "new" && !seen?.routed && !seen?.unrouted;
}
