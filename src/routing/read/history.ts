import type { Conversation, Edit, Item, Statement, Update } from "./conversation.ts";

/** The index of the first item that came after the model last spoke. */
export function stepStart(items: readonly Item[]): number {
  return items.findLastIndex((item) => item.kind === "model") + 1;
}

export function hasNewInput(items: readonly Item[]): boolean {
  return items.slice(stepStart(items)).some((item) => item.kind === "user");
}

/** Whether the model has spoken since the history began, or was rebuilt by a compaction. */
export function isUnderWay(items: readonly Item[]): boolean {
  return items.findLast((item) => item.kind === "model" || item.kind === "compaction")?.kind === "model";
}

/** The updates that a reply came after. The others can be withdrawn at no cost. */
export function answeredUpdates(items: readonly Item[], { updates }: Edit): readonly Update[] {
  const start = stepStart(items);
  return updates.filter(({ at }) => at < start);
}

/** The effort that governs the next reply. After a compaction it is unknown, until one is stated again. */
export function effortInForce(
  items: readonly Item[],
  { base, updates }: Edit,
  length: number = items.length,
): string | undefined {
  const ours = updates.at(-1);
  for (let index = length - 1; index >= (ours?.at ?? 0); index--) {
    const item = items[index];
    if (item?.effort !== undefined) return item.effort;
    if (item && endsEffort(item)) return undefined;
  }
  return ours?.effort ?? (base || undefined);
}

/** The same for a model whose effort changes only with new input: what is stated in a tool loop has to wait. */
export function effortOfTurn(items: readonly Item[], edit: Edit): string | undefined {
  const input = items.findLastIndex((item) => item.kind === "user");
  const firstReply = items.findIndex((item, index) => index > input && item.kind === "model");
  if (firstReply === -1) return effortInForce(items, edit);
  return items.slice(firstReply).some(endsEffort) ? undefined : effortInForce(items, edit, firstReply);
}

function endsEffort({ kind, compacts, persistent }: Item): boolean {
  return kind === "compaction" || compacts === true || persistent === true;
}

/** What the client has last stated of one setting, for the next reply or for item number `before`. */
function lastStated<Name extends keyof Statement>(
  { items, earlierStatement }: Conversation,
  name: Name,
  before: number = items.length,
): Statement[Name] {
  const from = earlierStatement?.length ?? 0;
  const item = items.findLast((each, index) => each[name] !== undefined && index >= from && index < before);
  const statement: Statement | undefined = item ?? earlierStatement;
  return statement?.[name];
}

/** What the client's updates add up to, if it has sent any. */
export function clientStatement(conversation: Conversation): Statement | undefined {
  const [effort, persistent] = [lastStated(conversation, "effort"), lastStated(conversation, "persistent")];
  return effort === undefined && persistent === undefined ? undefined : { effort, persistent };
}

/** The effort that the client states for the next reply, or for item number `before`. */
export function statedEffort(conversation: Conversation, before?: number): string | undefined {
  return lastStated(conversation, "effort", before) ?? conversation.requestEffort;
}
