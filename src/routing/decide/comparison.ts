import { isOptedIn, isSideRequest } from "../call.ts";
import { digest } from "../digest.ts";
import { isRetry } from "../lineage/find-lineage.ts";
import { DAY_MS, type KeyValueStore } from "../lineage/store.ts";
import { hasNewInput } from "../read/history.ts";
import type { Draw, Situation } from "./situation.ts";

type Request = Omit<Situation, "draw">;

/** Enough that two turns in one log never share a name. */
const NAME_LENGTH = 12;

/**
 * Under `compareWith`, which turn a step belongs to and which arm that turn is in. The arm follows from the turn's
 * name, and the name from its history, so a retry, a restart and another replica all draw the same.
 */
export async function drawTurn(store: KeyValueStore, request: Request): Promise<Draw | undefined> {
  const { conversation, call, settings, found } = request;
  const effort = settings.compareWith;
  if (!effort || settings.shadow || !isOptedIn(call.intent)) return undefined;
  if (conversation.purpose.kind === "unroutable" || isSideRequest(conversation, call)) return undefined;

  const turn = await findTurn(store, request);
  if (!turn) return undefined;
  if (call.conversationId && turn !== found.recorded?.comparedTurn)
    await store.write(runningTurnKey(call.conversationId), turn, DAY_MS);
  const isFixed = Buffer.from(digest("arm ", turn), "base64url").readUInt8() < 128;
  return { turn, effort, arm: isLeftOut(request) ? undefined : isFixed ? "fixed" : "routed" };
}

/** Yields nothing for a turn that began before the comparison did. */
async function findTurn(store: KeyValueStore, request: Request): Promise<string | undefined> {
  const { conversation, call, found, summary } = request;
  const { items, history } = conversation;
  const carriedOn = found.recorded?.comparedTurn;
  if (carriedOn && isRetry(found)) return carriedOn;
  if (call.parentId) return (!hasNewInput(items) && carriedOn) || runningTurn(store, call.parentId);
  // With neither a history nor an id, a turn's later steps could not be told.
  if (history.kind === "hidden" && !call.conversationId) return undefined;
  if (summary.trigger === "prompt") {
    // Without an id, the owner is the same for all of a user's conversations.
    const firstPrompt = call.conversationId ? "" : items.find(({ kind }) => kind === "user")?.hash;
    return `${name(found.keys.owner, firstPrompt)}.${name(found.keys.owner, items.at(-1)?.hash)}`;
  }
  // A compaction in the middle of a turn leaves no record to carry on from.
  return carriedOn ?? runningTurn(store, call.conversationId);
}

/** An effort that is configured on a subagent is the same in both arms, and so spoils nothing. */
function isLeftOut({ call, efforts, refused, strips, savesQuota }: Request): boolean {
  const takesNoUpdates = call.hostDropsUpdates || refused.all || strips;
  return Boolean(call.steered || savesQuota || (efforts.typed && !call.parentId) || takesNoUpdates);
}

async function runningTurn(store: KeyValueStore, id: string | undefined): Promise<string | undefined> {
  const turn = id && (await store.read(runningTurnKey(id)));
  return typeof turn === "string" ? turn : undefined;
}

function runningTurnKey(conversationId: string): string {
  return `turn ${digest(conversationId)}`;
}

function name(owner: string, hash = ""): string {
  return digest(owner, hash).slice(0, NAME_LENGTH);
}
