import { fields } from "../../values.ts";
import type { Conversation, Statement } from "../conversation.ts";
import { digest } from "../digest.ts";
import { clientStatement } from "../history.ts";
import { DAY_MS, type KeyValueStore, LINEAGE_LIFE_DAYS } from "./store.ts";

// Where the upstream holds the history, a request only names it by an id. What the router must still know of
// that history is kept under the same id. Most histories have nothing of the kind, and cost no write.

export interface HeldFacts {
  /** What the client's updates in it add up to. */
  readonly statement?: Statement | undefined;
  /** Its last reply summarises the rest, which ends the effort that was in force. */
  readonly compacted?: boolean | undefined;
}

/** What is to be kept once a request's reply has ended. */
export interface HeldHistory extends Pick<HeldFacts, "statement"> {
  /** The id that later requests will name, if that is not the reply's. */
  readonly id?: string | undefined;
}

const keyOf = (id: string): string => `held history ${digest(id)}`;

export async function readHeldFacts(store: KeyValueStore, id: string): Promise<HeldFacts> {
  return fields(await store.read(keyOf(id)));
}

/** A conversation whose history is hidden, with what the client stated there. Any other is returned as it is. */
export async function resumeHidden<Sent>(
  store: KeyValueStore,
  conversation: Conversation<Sent>,
): Promise<Conversation<Sent>> {
  const { history } = conversation;
  if (history.kind !== "hidden" || !history.id) return conversation;
  const resumed = { ...conversation, heldStatement: (await readHeldFacts(store, history.id)).statement };
  return clientStatement(resumed)?.persistent
    ? { ...resumed, purpose: { kind: "unroutable", reason: "persistent_reasoning" } }
    : resumed;
}

/** Yields nothing if the upstream will not hold this history. */
export function heldHistoryOf(conversation: Conversation): HeldHistory | undefined {
  const { history, isStored } = conversation;
  // A thread's statement is in the record of its reply.
  if (history.kind === "thread") return {};
  const id = history.kind === "hidden" && history.keepsId ? history.id : undefined;
  return id || isStored ? { id, statement: clientStatement(conversation) } : undefined;
}

export function recordHeldFacts(
  store: KeyValueStore,
  { statement, ...history }: HeldHistory,
  { replyId, compacted }: { readonly replyId?: string | undefined } & Pick<HeldFacts, "compacted">,
): void {
  const id = history.id ?? replyId;
  if (id && (statement || compacted))
    void store.write(keyOf(id), { statement, compacted }, LINEAGE_LIFE_DAYS * DAY_MS);
}
