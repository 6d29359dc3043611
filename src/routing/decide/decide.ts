import { isOptedIn, isSide, isSideRequest } from "../call.ts";
import { type Classification, type ClassifierClient, waitForPrefetched } from "../classifier/client.ts";
import { type EffortQuestion, effortQuestion, verdictOf } from "../classifier/effort-question.ts";
import { effortByRules } from "../classifier/rules.ts";
import { between, clamp, type Effort, isEffort, nearest } from "../effort.ts";
import type { Gather } from "../evidence/gather-evidence.ts";
import { isRetry } from "../lineage/find-lineage.ts";
import { isOnlyWatched } from "../lineage/lineage.ts";
import { hasNewInput } from "../read/history.ts";
import { slotFor } from "./apply-decision.ts";
import type { Predictor } from "./prediction/predictor.ts";
import { type Action, type Decision, RejectedStepError, type Situation } from "./situation.ts";

export interface Deciders {
  readonly classifier: ClassifierClient;
  readonly gather: Gather;
  /** Absent when every step is to wait for the classifier. */
  readonly predictor?: Predictor | undefined;
}

const REPLAY: Action = { kind: "replay" };
const KEEP: Action = { kind: "keep" };

const held = (reason: string): Decision => ({ kind: "step", action: KEEP, source: "held", reason });

/**
 * Decides a request's effort: the first line that applies wins. Yields nothing for a request
 * that is none of the router's business.
 */
export async function decide(deciders: Deciders, situation: Situation): Promise<Decision | undefined> {
  const { conversation, call, settings, found, refused, summary, draw, savesQuota } = situation;
  const { own, typed, isTagged, range: allowed } = situation.efforts;
  const { items, model, purpose } = conversation;
  const { recorded } = found;
  const { classifier, gather, predictor } = deciders;
  const oncePerTurn = conversation.updateRule === "signed_once_a_turn";
  const knownOwn = isEffort(own) ? own : model.defaultEffort;
  // Under shadow, a conversation that the router has never edited already runs at the user's own effort.
  const onlyWatched = isOnlyWatched(settings.shadow, recorded);
  const set = (effort: string): Action => (onlyWatched && effort === own ? KEEP : { kind: "set", effort });

  /** Runs at `wanted`, or as near to it as the bounds and the upstream allow. */
  function runAt(wanted: Effort, range = allowed): Pick<Decision, "kind" | "action" | "reason"> {
    const bounded = clamp(wanted, range);
    const usable = range.filter((each) => each === own || !refused.efforts.includes(each));
    const effort = nearest(bounded, usable, knownOwn) ?? knownOwn;
    const reason = effort !== bounded ? "update_refused" : savesQuota ? "saving_quota" : undefined;
    return { kind: "step", action: set(effort), reason };
  }

  const hostWouldRun = call.hostDropsUpdates && purpose.kind !== "unroutable";
  if (!isOptedIn(call.intent) && !isTagged && (!mayHaveBeenRouted(situation) || hostWouldRun))
    return undefined;
  if (purpose.kind === "unroutable") return passOrReject(situation, purpose.reason);
  if (isSideRequest(conversation, call)) return { kind: "side", action: REPLAY };
  if (!isEffort(own) || !isEffort(conversation.requestEffort ?? own))
    return passOrReject(situation, "unknown_effort");

  // A conversation's own updates may have worked for another process.
  if (call.hostDropsUpdates || (refused.all && !recorded?.updates.length)) {
    const source = typed ? "pinned" : "held";
    return { kind: "step", action: { kind: "no_updates" }, source, reason: "updates_unsupported" };
  }
  if (isRetry(found)) return { kind: "step", action: KEEP, source: "repeat" };
  if (found.readFailed) return held("store_unavailable");
  if (oncePerTurn && !hasNewInput(items)) return held("tool_loop");

  const pin = typed ?? (isOptedIn(call.intent) ? undefined : own);
  if (pin) return { kind: "step", action: set(pin), source: "pinned" };
  if (draw?.arm === "fixed") return { ...runAt(draw.effort, model.efforts), source: "pinned" };
  const onlyChoice = allowed.length === 1 ? allowed[0] : undefined;
  if (onlyChoice && !settings.shadow) return { ...runAt(onlyChoice), source: "pinned" };

  const local = { step: summary, ownEffort: knownOwn, wholeTurn: oncePerTurn };
  const ask = (): EffortQuestion => ({
    ...effortQuestion(gather(conversation, summary), allowed, oncePerTurn),
    local,
  });
  if (settings.shadow) {
    const pendingClassification = onlyChoice
      ? undefined
      : classifier.askInBackground(ask(), found.keys.owner);
    return { kind: "step", action: set(own), source: "shadow", pendingClassification };
  }
  if (slotFor(situation) === undefined) return held("no_slot");

  const question = ask();
  const mayGuess = !oncePerTurn && !call.signal.aborted && classifier.canAskInBackground();
  const prediction = await predictor?.predict({
    step: summary,
    history: recorded?.verdicts,
    allowed,
    mayGuess,
  });
  const forecast = prediction?.forecast;
  const learn = <C extends Classification | undefined>(classification: C): C => {
    const verdict = verdictOf(classification);
    if (verdict) prediction?.learn(verdict.effort);
    return classification;
  };
  if (prediction?.effort) {
    const pendingClassification = classifier.askInBackground(question, found.keys.owner).then(learn);
    return { ...runAt(prediction.effort), source: "predicted", pendingClassification, forecast };
  }

  const prefetched = call.prefetched && (await waitForPrefetched(call.prefetched, call.signal));
  const classification = learn(prefetched ?? (await classifier.ask(question, call.signal, found.keys.owner)));
  const verdict = verdictOf(classification);
  if (verdict) return { ...runAt(verdict.effort), source: "classifier", classification, forecast };

  if (settings.fallback === "error") throw noVerdictError(model.id, classification);
  if (settings.fallback === "rules")
    return { ...runAt(effortByRules(local)), source: "fallback", classification };
  const previous = settings.fallback === "previous" ? recorded?.verdict?.effort : undefined;
  // Whoever sets such a fallback expects just that effort, so `maxEffort` binds it, but not the default ceiling.
  const range = savesQuota ? allowed : between(allowed[0] ?? "low", call.bounds.max ?? "max", model.efforts);
  return { ...runAt(previous ?? settings.fallbackEffort, range), source: "fallback", classification };
}

/** Whether a conversation may have been routed before routing was turned off for it. */
function mayHaveBeenRouted({ conversation, call, found }: Situation): boolean {
  if (found.sent > 0) return true;
  // A history that the upstream holds has no record, so only the host could rule that out.
  return (
    conversation.history.kind === "hidden" && (!call.sessionHistory || call.sessionHistory.routed === true)
  );
}

function passOrReject({ conversation, call, settings, found }: Situation, reason: string): Decision {
  const hasUpdates = (found.recorded?.updates.length ?? 0) > 0;
  if (settings.unroutable === "pass" || hasUpdates || isSide(call.intent) || !isOptedIn(call.intent))
    return { kind: "unroutable", action: REPLAY, reason };
  throw new RejectedStepError(
    { kind: "unroutable", model: conversation.model.id, reason },
    "unroutable",
    `This request cannot be routed (${reason}), and unroutable is "reject". Change the request, or set unroutable to "pass".`,
  );
}

function noVerdictError(model: string, classification: Classification): RejectedStepError {
  const { category, failure } = classification;
  const retryCannotHelp = category === "auth" || category === "http_4xx" || category === "blocked";
  return new RejectedStepError(
    { kind: "step", model, classification },
    "classifier_unavailable",
    `The classifier gave no verdict (${category ?? failure}), and fallback is "error". Fix the classifier, or set fallback to "rules".`,
    retryCannotHelp ? 400 : 503,
  );
}
