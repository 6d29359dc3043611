import { type Call, isOptedIn, type RoutingSettings, unroutedEffort } from "../call.ts";
import { digest } from "../digest.ts";
import type { Conversation, Item } from "../read/conversation.ts";
import { stepStart } from "../read/history.ts";

/**
 * The keys under which a conversation's histories are stored.
 *
 * Once a history holds a tool result, whose id is unique, its hash is the key. Before that it is an *opening*,
 * which other conversations may share: "hi", and even "hi", "Hello!", "review the diff". An opening is stored
 * under `<owner>:<hash>` for its own conversation. A fork, or the same user with a new token, finds it under
 * `<mark>:<hash>` by holding the reply that it got. Where no reply has a mark, the credential stands in for one.
 */
export interface HistoryKeys {
  /** A digest that names the conversation. */
  readonly owner: string;
  /** A digest of the credential. */
  readonly user: string;
  /** How many of the items make up the opening. */
  readonly openingLength: number;
  /** Where the request-level effort is kept, if it could not be told from an edited history. */
  readonly baseKey: string | undefined;
}

export function historyKeys(conversation: Conversation, call: Call, settings: RoutingSettings): HistoryKeys {
  const { items, identity, modelName, requestEffort } = conversation;
  const owner = digest(
    JSON.stringify(call.conversationId ?? [call.credential, modelName, requestEffort, identity]),
  );
  // A thread's later requests are named by the id of a reply, which is unique too.
  const firstUnique = isWhole(conversation) ? items.findIndex(({ kind }) => kind === "result") : 0;
  // With `baseEffort` set, a new conversation gets that effort and one first seen midway keeps the client's.
  // An edit of the first prompt makes the former look like the latter, and an undo does the reverse.
  const basesDiffer = settings.baseEffort && requestEffort && settings.baseEffort !== requestEffort;
  return {
    owner,
    user: digest("user ", call.credential ?? ""),
    openingLength: firstUnique === -1 ? items.length : firstUnique,
    baseKey: basesDiffer
      ? `${owner}:${digest(`${items[0]?.hash} ${requestEffort} ${settings.baseEffort}`)}`
      : undefined,
  };
}

/** The keys to look under, from the weakest match to the best. */
export function keysToFind(conversation: Conversation, call: Call, keys: HistoryKeys): string[] {
  const { items } = conversation;
  const { owner, user, openingLength, baseKey } = keys;
  const found = baseKey ? [baseKey] : [];
  const add = (scope: string | undefined, hash: string): void =>
    void (scope && found.push(`${scope}:${hash}`));
  const unprovenFrom = firstTakenWithoutProof(conversation, call);
  const previous = previousRequestEnd(items);
  // What comes before this is the host's own text, such as the question with which it opens every summary.
  const firstOwnItem = items.findIndex(({ kind }) => kind === "user" || kind === "model");
  let earlierMark: string | undefined;

  for (const [index, { kind, hash, threadHash, mark }] of items.entries()) {
    earlierMark = mark ?? earlierMark;
    const isAnswered = kind !== "model" && items[index + 1]?.kind === "model";
    const replyMark = isAnswered ? markOfReply(items, index + 1) : undefined;
    const sameUser = isAnswered && index >= unprovenFrom ? user : undefined;
    // A thread's client never sends the replies, so its fork can find a record only by the hash without them.
    if (threadHash && isAnswered && isWhole(conversation)) {
      if (sameUser) found.push(threadHash);
      add(sameUser, threadHash);
      add(replyMark, threadHash);
    }
    if (index >= openingLength) found.push(hash);
    if (index >= openingLength || index < firstOwnItem) continue;

    // Up to 0.2.0 an opening was stored under its bare hash, with nothing that tells whose it is. However long,
    // such a record yields to the conversation's own previous request.
    const bare = items.slice(Math.max(index, unprovenFrom), index === previous ? openingLength : index + 1);
    if (index <= previous) found.push(...bare.map((item) => item.hash));
    if (isAnswered && !replyMark) add(earlierMark ?? sameUser, hash);
    add(owner, hash);
    // Of several replies to one request, only the mark tells which one the conversation went on with.
    add(replyMark, hash);
  }
  return found;
}

/** The last mark in the reply that begins with item number `start`. */
function markOfReply(items: readonly Item[], start: number): string | undefined {
  let mark: string | undefined;
  for (let index = start; items[index]?.kind === "model"; index++) mark = items[index]?.mark ?? mark;
  return mark;
}

/** The index of the last item before the latest reply. */
function previousRequestEnd(items: readonly Item[]): number {
  const replyEnd = stepStart(items);
  return items.findLastIndex((item, index) => index < replyEnd && item.kind !== "model");
}

/** From which item on this request may take another conversation's opening although no mark proves it theirs. */
function firstTakenWithoutProof({ items, model }: Conversation, call: Call): number {
  const firstReply = items.findIndex(({ kind }) => kind === "model");
  if (firstReply === -1 || unroutedEffort(call, model.id) !== undefined) return items.length;
  // An equal first prompt is no reason to edit the requests of a user who has not asked for routing.
  return isOptedIn(call.intent) || call.sessionHistory?.routed ? 0 : firstReply;
}

/** The key under which this conversation finds its first `length` items. */
export function ownKey({ items }: Conversation, keys: HistoryKeys, length: number): string {
  const { hash = "" } = items[length - 1] ?? {};
  return length <= keys.openingLength ? `${keys.owner}:${hash}` : hash;
}

/** The hash by which a fork knows this request, if that hash alone does not say whose it is. */
export function sharedHash(conversation: Conversation, keys: HistoryKeys): string | undefined {
  const { hash, threadHash } = conversation.items.at(-1) ?? {};
  if (!isWhole(conversation)) return threadHash;
  return conversation.items.length <= keys.openingLength ? hash : undefined;
}

/** The key under which a fork finds this request if its reply has no mark of its own. */
export function forkKey(conversation: Conversation, keys: HistoryKeys): string | undefined {
  const hash = sharedHash(conversation, keys);
  return hash && `${conversation.items.findLast(({ mark }) => mark)?.mark ?? keys.user}:${hash}`;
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
  const isShared = !key.includes(":") || key.startsWith(`${keys.user}:`);
  return isShared && lengthUnder(key, items) <= keys.openingLength;
}

function isWhole({ history }: Conversation): boolean {
  return history.kind !== "thread" || history.held === 0;
}
