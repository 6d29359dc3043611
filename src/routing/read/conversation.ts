import type { Effort, Model } from "../effort.ts";

/** One conversation format. `Body` is what the client sent, and `Sent` is what replaces it. */
export interface Wire<Body, Sent> {
  /** Throws a `RejectedRequestError` for a malformed body. */
  read(body: Body): Conversation<Sent>;
}

/** The effort of a client's update that goes back to the model's default, without naming it. */
export const MODELS_DEFAULT = "default";

/** What the client says about reasoning, in an update of its own. */
export interface Statement {
  readonly effort?: string | undefined;
  /** Turns persistent reasoning on or off. While it is on there is no effort, and stating one turns it off. */
  readonly persistent?: boolean | undefined;
}

export interface Item extends Statement {
  /** `model` is whatever the model produced, and `result` is what a tool returned. */
  readonly kind: "user" | "model" | "result" | "update" | "compaction" | "other";
  /** The kind of text that the item may hold. Evidence looks for a prompt or for progress nowhere else. */
  readonly speaks?: "prompt" | "progress" | undefined;
  /**
   * Identifies the history up to and including this item. It is stored, so it can never change, and its chain
   * needs a seed that no other wire uses.
   */
  readonly hash: string;
  /** The same, but leaving out the model's replies, which the client of a thread never sends. */
  readonly threadHash?: string | undefined;
  /** A digest of something that no other reply has: a tool call's id, or the seal on its reasoning. */
  readonly mark?: string | undefined;
  /** A reply that summarises what came before it, which ends any effort stated there. */
  readonly compacts?: boolean | undefined;
  /** Of a compaction item: the same as `compactionId` in the end of the reply that it came with. */
  readonly compactionId?: string | undefined;
}

/** What a colleague could read in an item. Reminders, reasoning and opaque content yield nothing. */
export type Event =
  | { readonly type: "prompt" | "progress"; readonly text: string }
  | { readonly type: "call"; readonly id: string; readonly name: string; readonly text: string }
  | { readonly type: "result"; readonly id: string; readonly text: string; readonly failed?: boolean };

/** What the body itself shows the request to be. */
export type Purpose =
  /** A step of the agent. */
  | { readonly kind: "step" }
  /** A compaction or a title, for example. */
  | { readonly kind: "side" }
  /** It can take no new update. `reason` is a fixed label for the log. */
  | { readonly kind: "unroutable"; readonly reason: string };

/** An effort that the router states before the client's item number `at`, or last. */
export interface Update {
  readonly at: number;
  readonly effort: Effort;
}

/** All that the router may change in a request. */
export interface Edit {
  /** The request-level effort to send, or empty for none. */
  readonly base: string;
  readonly updates: readonly Update[];
  /** Some thinking no longer matches its history, so every request asks the upstream to drop that thinking. */
  readonly dropsThinking?: boolean | undefined;
  /** The length of the history when that began. Thinking from there on matches, and a wire may keep it. */
  readonly dropsThinkingBefore?: number | undefined;
  /** Whether the router asks for reasoning summaries. Some accounts are refused them, and are not asked again. */
  readonly summaries?: "asked" | "refused" | undefined;
  /** Sends the header that updates need, with or without one. A thread's first request fixes its headers. */
  readonly updateHeader?: boolean | undefined;
}

/** How far a thread has come: what the router must know of the items that the upstream holds. */
export interface ThreadPosition {
  /** Their number, the last reply included. */
  readonly length: number;
  /** The `threadHash` of the last of them. */
  readonly hash: string;
  /** The last effort that the client itself stated among them. */
  readonly statement?: { readonly at: number; readonly effort: string } | undefined;
  /** The index of the last of them that summarises what came before it. */
  readonly compactionAt?: number | undefined;
}

/** Where the conversation's earlier items are. */
export type HistoryLocation<Sent> =
  /** All of them are in the request. */
  | { readonly kind: "request" }
  /**
   * The upstream holds them under `id`, and the router cannot tell what they are. With `keepsId`, this request
   * and its reply are added under the same id.
   */
  | { readonly kind: "hidden"; readonly id?: string | undefined; readonly keepsId?: boolean }
  /**
   * The upstream holds the first `held` items, and will hold this request and its reply under the reply's id.
   * In `items`, placeholders stand for those that are held.
   */
  | { readonly kind: "thread"; readonly held: number }
  /** A thread whose earlier part has yet to be looked up. `resume` then gives the whole conversation. */
  | {
      readonly kind: "after_reply";
      readonly replyId: string;
      resume(earlier: ThreadPosition, replyHash: string): Conversation<Sent>;
    };

/** How the model takes updates. */
export type UpdateRule =
  /** Before any step. Losing an update costs the cache once. */
  | "every_step"
  /**
   * Only along with new input from the user, and later replies are signed against it. So it is stored before
   * it is sent, and kept for ever.
   */
  | "signed_once_a_turn";

export interface Conversation<Sent = unknown> {
  readonly model: Model;
  /** The model as the request names it, which a gateway may need spelled its own way. */
  readonly modelName: string;
  readonly purpose: Purpose;
  readonly history: HistoryLocation<Sent>;
  readonly updateRule: UpdateRule;
  readonly items: readonly Item[];
  /** The request-level effort as the client sent it. */
  readonly requestEffort: string | undefined;
  /** What the client stated in a history that is hidden or compacted. It stands for the first `length` items too. */
  readonly earlierStatement?: (Statement & { readonly length: number }) | undefined;
  /** The upstream keeps this request and its reply, so that a later request can name the reply's id. */
  readonly isStored?: boolean | undefined;
  /** The upstream may compact the history within a reply. */
  readonly upstreamMayCompact?: boolean | undefined;
  /** The cache key, else the system prompt: it tells conversations apart when the client sends no id. */
  readonly identity?: string | undefined;
  /** The history holds signed thinking, and the upstream can be asked to drop what no longer matches. */
  readonly canDropThinking?: boolean | undefined;
  /** The request does not ask for summaries of the model's reasoning, and could. */
  readonly lacksSummaries?: boolean | undefined;
  /** Results are remembered by the item's hash, so equal hashes must give equal events. */
  events(index: number): readonly Event[];
  /** Whether a recorded update may still stand where it is. */
  keeps(update: Update): boolean;
  /**
   * Where a new update would govern this step, leaving the first `sent` items as they went out. If one of
   * `updates` has that place, it has no reply yet and gives way. Without a place, the effort is held.
   */
  slot(sent: number, updates: readonly Update[]): number | undefined;
  /** The request with the edit in it and nothing else changed. The updates come in rising order. */
  write(edit: Edit): Sent;
}

/** A request that takes no updates and has none to replay. */
export function unroutable(model: string, reason: string): Conversation<never> {
  return {
    model: { id: model, efforts: [], defaultEffort: "medium" },
    modelName: model,
    purpose: { kind: "unroutable", reason },
    history: { kind: "hidden" },
    updateRule: "every_step",
    items: [],
    requestEffort: undefined,
    events: () => [],
    keeps: () => false,
    slot: () => undefined,
    write() {
      throw new Error("An unroutable request is never edited.");
    },
  };
}
