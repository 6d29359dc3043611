import { type Call, isOptedIn, unroutedEffort } from "../call.ts";
import type { Conversation, Item } from "../conversation.ts";
import { digest } from "../digest.ts";
import { stepStart } from "../history.ts";
import type { RoutingSettings } from "../routing-settings.ts";

/**
 * The keys under which a conversation's histories are stored.
 *
 * Once a history holds a tool result, whose id is unique, its hash is the key. Before that it is an *opening*,
 * which other conversations may share: "hi", and even "hi", "Hello!", "review the diff". An opening is stored
 * twice: under `<owner>:<hash>` for its own conversation, and under the bare hash for a fork.
 */
export interface HistoryKeys {
  /** A digest that names the conversation. */
  readonly owner: string;
  /** How many of the items make up the opening. */
  readonly openingLength: number;
  /** Where the request-level effort is kept, if it could not be told from an edited history. */
  readonly baseKey: string | undefined;
}

export function historyKeys(conversation: Conversation, call: Call, settings: RoutingSettings): HistoryKeys {
  const { items, history, identity, modelName, requestEffort } = conversation;
  const owner = digest(
    JSON.stringify(call.conversationId ?? [call.credential, modelName, requestEffort, identity]),
  );
  // A thread's later requests are named by the id of a reply, which is unique too.
  const firstUnique =
    history.kind === "thread" && history.held > 0 ? 0 : items.findIndex(({ kind }) => kind === "result");
  // With `baseEffort` set, a new conversation gets that effort and one first seen midway keeps the client's.
  // An edit of the first prompt makes the former look like the latter, and an undo does the reverse.
  const basesDiffer = settings.baseEffort && requestEffort && settings.baseEffort !== requestEffort;
  return {
    owner,
    openingLength: firstUnique === -1 ? items.length : firstUnique,
    baseKey: basesDiffer
      ? `${owner}:${digest(`${items[0]?.hash} ${requestEffort} ${settings.baseEffort}`)}`
      : undefined,
  };
}

/** The keys to look under, from the weakest match to the best. */
export function keysToFind(conversation: Conversation, call: Call, keys: HistoryKeys): string[] {
  const { items } = conversation;
  const { owner, openingLength, baseKey } = keys;
  const found = baseKey ? [baseKey] : [];
  const mayBeFork = isWhole(conversation);
  const threadKey = ({ threadHash, kind }: Item): string | undefined =>
    mayBeFork && kind !== "model" ? threadHash : undefined;
  function addShared(item: Item): void {
    const ofThread = threadKey(item);
    if (ofThread) found.push(ofThread);
    found.push(item.hash);
  }
  function addOwn(hash: string | undefined): void {
    if (hash) found.push(`${owner}:${hash}`);
  }

  const borrowFrom = firstBorrowable(conversation, call);
  const previous = previousRequestEnd(items);
  // What comes before this is the host's own text, such as the question with which it opens every summary.
  const firstOwnItem = items.findIndex(({ kind }) => kind === "user" || kind === "model");
  for (const [index, item] of items.slice(0, openingLength).entries()) {
    if (index < firstOwnItem) continue;
    if (index >= borrowFrom) addShared(item);
    if (index < previous) [threadKey(item), item.hash].forEach(addOwn);
  }
  // The conversation's own previous request beats a longer history of another's that got the same reply.
  const latest = items.slice(Math.max(previous, firstOwnItem), openingLength);
  [...latest.map(threadKey), ...latest.map(({ hash }) => hash)].forEach(addOwn);
  items.slice(openingLength).forEach(addShared);
  return found;
}

/** The keys to store the first `length` items under. */
export function keysToRecord(conversation: Conversation, keys: HistoryKeys, length: number): string[] {
  const { hash = "", threadHash, kind } = conversation.items[length - 1] ?? {};
  if (length <= keys.openingLength) return [`${keys.owner}:${hash}`, hash];
  // A fork of a thread sends the whole history, and can find the record only by this second hash.
  if (!threadHash || isWhole(conversation) || kind === "model") return [hash];
  // It leaves out the replies, so after prompts alone another thread may have the same.
  return kind === "result" ? [hash, threadHash] : [hash, `${keys.owner}:${threadHash}`, threadHash];
}

/** How many of the items the record under `key` covers. */
export function lengthUnder(key: string, items: readonly Item[]): number {
  const hash = key.slice(key.indexOf(":") + 1);
  const matches = (item: Item): boolean =>
    item.hash === hash || (item.threadHash === hash && item.kind !== "model");
  return items.findLastIndex(matches) + 1;
}

/** Whether the record under `key` is of an opening, and may be another conversation's. */
export function isBorrowed(key: string, items: readonly Item[], keys: HistoryKeys): boolean {
  const length = lengthUnder(key, items);
  return length > 0 && length <= keys.openingLength && !key.startsWith(`${keys.owner}:`);
}

function isWhole({ history }: Conversation): boolean {
  return history.kind !== "thread" || history.held === 0;
}

/** The index of the last item before the latest reply. */
function previousRequestEnd(items: readonly Item[]): number {
  const replyEnd = stepStart(items);
  return Math.max(
    0,
    items.findLastIndex((item, index) => index < replyEnd && item.kind !== "model"),
  );
}

/** From which item on this request may take an opening that another conversation recorded. */
function firstBorrowable({ items, model }: Conversation, call: Call): number {
  const firstReply = items.findIndex(({ kind }) => kind === "model");
  if (firstReply === -1 || unroutedEffort(call, model.id) !== undefined) return items.length;
  // An equal first prompt is no reason to edit the requests of a user who has not asked for routing.
  return isOptedIn(call.intent) || call.sessionHistory?.routed ? 0 : firstReply;
}
