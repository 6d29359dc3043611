import { repliesDependOnUpdates } from "./history.ts";
import { type Attempt, fingerprint, plainerAttempts } from "./plainer-attempts.ts";
import type { Refusal } from "./refusal.ts";
import type { Plan } from "./step.ts";

export interface RefusedAttempt {
  readonly attempt: Attempt;
  readonly refusal: Refusal;
}

/** The first of `attempts` that would send another request than those refused. */
export function untried(
  plan: Plan,
  refused: readonly RefusedAttempt[],
  attempts: readonly Attempt[],
): Attempt | undefined {
  const tried = new Set(refused.map(({ attempt }) => fingerprint(plan, attempt)));
  return attempts.find((attempt) => !tried.has(fingerprint(plan, attempt)));
}

/** A request that began without some of our edits, after failures with them, does not go back to them. */
function mayFollow(first: Attempt | undefined, { kind, lineage }: Attempt): boolean {
  if (!first || first.kind === "planned") return true;
  if (first.kind === "original") return kind === "drop_updates_and_thinking";
  return lineage.updates.length <= first.lineage.updates.length;
}

/** The wording of a refusal only skips attempts or moves them forward. */
export function nextAttempt(plan: Plan, refused: readonly RefusedAttempt[]): Attempt | undefined {
  const attempts = plainerAttempts(plan).filter((attempt) => mayFollow(refused[0]?.attempt, attempt));
  const cause = refused.at(-1)?.refusal.cause;
  // A passing fault is no reason to give up updates that replies depend on.
  if (cause === "server" && repliesDependOnUpdates(plan))
    return untried(
      plan,
      refused,
      attempts.filter(({ kind }) => kind === "without_new_updates"),
    );
  // No reply is signed against a new update, or against summaries, so those cannot be the cause of a signature error.
  const likelyFirst =
    cause === "signature"
      ? attempts.filter(({ kind }) => kind !== "without_new_updates" && kind !== "without_summaries")
      : [];
  const next = untried(plan, refused, [...likelyFirst, ...attempts]);

  // A gateway's passing fault looks like a refusal, so one must come twice before it costs the cache or thinking.
  const [first, second] = refused;
  const mayPass = first && !second && cause === "unknown";
  const isCostly = next && next.kind !== "without_new_updates" && repliesDependOnUpdates(plan);
  return mayPass && isCostly ? first.attempt : next;
}

/**
 * Which refusal is about the client's own request. That is the first, unless the request had two faults: then
 * the first may be about our update, and the error changes once the update is out. Attempts that lack an
 * answered update do not count, since they can fail for that alone.
 */
export function clientsOwnRefusal(plan: Plan, refused: readonly RefusedAttempt[]): number {
  // A request that first went without its updates may have been refused for that alone.
  const withUpdates = refused.findIndex(({ attempt }) => attempt.kind === "with_updates");
  if (withUpdates !== -1 && refused[0]?.refusal.cause === "signature") return withUpdates;
  const mayBeOriginal = !repliesDependOnUpdates(plan) && !plan.lineage.dropsThinking;
  const plainest = refused.findLastIndex(
    ({ attempt }) => attempt.kind === "without_new_updates" || (attempt.kind === "original" && mayBeOriginal),
  );
  // The same error may name another index or request id.
  const words = (index: number): string | undefined =>
    refused[index]?.refusal.text.replace(/\w+/g, (word) => (/\d/.test(word) ? "" : word));
  return plainest === -1 || words(plainest) === words(0) ? 0 : plainest;
}
