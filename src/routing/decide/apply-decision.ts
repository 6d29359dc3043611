import { unroutedEffort } from "../call.ts";
import { verdictOf } from "../classifier/effort-question.ts";
import { clamp, isEffort } from "../effort.ts";
import { inherited, isOnlyWatched, type Lineage } from "../lineage/lineage.ts";
import { effortInForce, isUnderWay } from "../read/history.ts";
import { extendHistory } from "./prediction/verdict-history.ts";
import type { Decision, Situation } from "./situation.ts";

/** The lineage that leaves a request as the client sent it. What a thread holds or has fixed cannot be taken back. */
export function clientLineage({ conversation, firstEffort, found: { recorded } }: Situation): Lineage {
  const { history, requestEffort = "" } = conversation;
  const own = {
    base: requestEffort,
    firstEffort,
    updates: [],
    verdict: recorded?.verdict,
  };
  if (history.kind !== "thread" || history.held === 0 || !recorded) return own;
  return { ...inherited(recorded), ...own, updates: recorded.updates.filter(({ at }) => at < history.held) };
}

/** Where a new update would go, if it can go anywhere. */
export function slotFor({ conversation, found: { sent, recorded } }: Situation): number | undefined {
  const { history } = conversation;
  const updates = recorded?.updates ?? [];
  const lacksHeader = history.kind === "thread" && history.held > 0 && !recorded?.updateHeader && !updates[0];
  return lacksHeader ? undefined : conversation.slot(sent, updates);
}

/** The lineage that this request takes over from earlier ones, with nothing added. */
export function continuedLineage(situation: Situation, updatesWork: boolean): Lineage {
  const { conversation, call, found, settings, draw } = situation;
  const { recorded } = found;
  const onlyWatched = isOnlyWatched(settings.shadow, recorded);
  const { history } = conversation;
  const isThread = history.kind === "thread";
  const summaries = call.wantsSummaries && conversation.lacksSummaries && !onlyWatched ? "asked" : undefined;
  return {
    updates: [],
    ...recorded,
    base: requestLevelEffort(situation, recorded, updatesWork),
    firstEffort: situation.firstEffort,
    onlyWatched: onlyWatched || undefined,
    comparedTurn: draw?.turn,
    updateHeader:
      (isThread && (history.held > 0 ? recorded?.updateHeader : updatesWork && !onlyWatched)) || undefined,
    summaries: recorded?.summaries === "refused" ? "refused" : summaries,
  };
}

/** The lineage with the decision in it. */
export function applyDecision(
  situation: Situation,
  { action, source, reason, classification, forecast }: Decision,
): Lineage {
  const { conversation, call, found, strips } = situation;
  if (action.kind === "no_updates")
    return { ...continuedLineage(situation, false), updates: [], addedUpdate: false };
  if (action.kind === "replay") {
    // Any update of ours would replace an effort that we do not know.
    if (found.sent === 0 || reason === "unknown_effort") return clientLineage(situation);
    const replayed = { ...continuedLineage(situation, true), addedUpdate: false };
    const leavesOut = call.hostDropsUpdates || replayed.refusedBy?.includes(conversation.model.id);
    return leavesOut ? { ...replayed, updates: [] } : replayed;
  }

  const verdict = verdictOf(classification);
  const lineage: Lineage = {
    ...continuedLineage(situation, !strips && !lacksUpdateForTypedEffort(situation)),
    // A first request is only ever repeated on a verdict of its own.
    ...((verdict || (source === "fallback" && !isUnderWay(conversation.items))) && { verdict }),
    ...(forecast && { verdicts: extendHistory(found.recorded?.verdicts, forecast, verdict) }),
  };
  if (action.kind === "keep" || !isEffort(action.effort)) return lineage;

  const { effort } = action;
  // Where the history is hidden, an earlier update may be in force, so the effort is always stated.
  if (conversation.history.kind !== "hidden" && effort === effortInForce(conversation.items, lineage))
    return lineage;
  const at = slotFor(situation);
  if (at === undefined) return lineage;
  const others = lineage.updates.filter((update) => update.at !== at);
  return { ...lineage, updates: [...others, { at, effort }], addedUpdate: true, onlyWatched: undefined };
}

/** After a failed read nothing is added, so only the request-level effort can bring in a typed one. */
function lacksUpdateForTypedEffort(situation: Situation): boolean {
  const { conversation, found, efforts } = situation;
  if (!found.readFailed || found.recorded || !efforts.typed) return false;
  // The client may have stated it in an update of its own.
  return efforts.typed !== effortInForce(conversation.items, continuedLineage(situation, true));
}

/**
 * The request-level effort to send, or empty for none. Changing it costs the whole prompt cache, so a
 * conversation keeps the one of its first request. The first line that applies wins.
 *
 * `recorded` is what its earlier requests went out with. Without `updatesWork`, no update will reach the model.
 */
export function requestLevelEffort(
  situation: Situation,
  recorded: Lineage | undefined,
  updatesWork: boolean,
): string {
  const { conversation, call, settings, efforts } = situation;
  const { model, items, purpose, requestEffort } = conversation;
  const configured = settings.baseEffort && clamp(settings.baseEffort, model.efforts);
  const unrouted = isUnderWay(items) ? unroutedEffort(call, model.id) : undefined;

  if (isOnlyWatched(settings.shadow, recorded) || purpose.kind === "unroutable") return requestEffort ?? "";
  // Only this field can then carry the user's wish.
  const wanted = efforts.typed ?? efforts.own;
  if (!updatesWork && (!recorded || wanted !== (recorded.base || model.defaultEffort)))
    return wanted === model.defaultEffort && !requestEffort && !call.hostEffort ? "" : wanted;
  if (recorded) return recorded.base;
  // A conversation that is first seen midway has a cache at the effort that it has been using.
  if (unrouted !== undefined) return unrouted;
  if (conversation.updateRule === "signed_once_a_turn" || (isUnderWay(items) && requestEffort))
    return requestEffort ?? "";
  return configured ?? requestEffort ?? model.defaultEffort;
}
