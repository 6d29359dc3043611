import { nameToLookUp } from "../../catalogue/model-name.ts";
import { type CatalogueModel, claudeModel } from "../../catalogue/models.ts";
import { digest } from "../../routing/digest.ts";
import {
  type Conversation,
  type HistoryLocation,
  type Item,
  type Purpose,
  type ThreadPosition,
  unroutable,
} from "../../routing/read/conversation.ts";
import { fields } from "../../values.ts";
import { type Body, createBodyReader } from "../body.ts";
import type { EditedRequest, HttpWire } from "../http-wire.ts";
import { texts } from "../text.ts";
import { describe, events, type MessageItem } from "./items.ts";
import { claudeRules, requestEffortIn, writeRequest } from "./write.ts";

interface MessagesBody extends Body<MessageItem & Item> {
  /** The model, if it is one that takes updates. */
  readonly claude: CatalogueModel | undefined;
}

export function createRequestReader(): HttpWire["read"] {
  // The chain leaves out the model, as signatures do, and also `system` and `tools`: Claude Code changes its
  // tools in ways that signatures allow, and a lost record would end the conversation.
  const readBody = createBodyReader<MessageItem, MessageItem & Item>({
    name: "messages",
    seed: () => "messages",
    describe,
    link: (message, _, before, seed) => ({
      ...message,
      hash: digest(before?.hash ?? seed, message.signed),
      threadHash: nextThreadHash(before?.threadHash, message),
    }),
  });

  return (bytes, hints) => {
    const read = readBody(bytes, hints);
    const body = { ...read, claude: claudeModel(nameToLookUp(read.model, hints?.knownAs)) };
    const { settings, history } = body;
    const thread = fields(settings.get("thread"));
    if (thread.type === "continue") {
      return conversationIn(bytes, body, history, {
        kind: "after_reply",
        replyId: String(thread.previous_message_id),
        resume: (earlier, replyHash) =>
          conversationIn(bytes, body, wholeThread(earlier, replyHash, history), {
            kind: "thread",
            held: earlier.length,
          }),
      });
    }
    if (history.length === 0) return unroutable(body.model, "no_messages");
    const location = thread.type ? ({ kind: "thread", held: 0 } as const) : ({ kind: "request" } as const);
    // With thinking off some updates are refused, and only earlier thinking could need them.
    if (
      fields(settings.get("thinking")).type === "disabled" &&
      !thread.type &&
      !history.some(({ thinks }) => thinks)
    )
      return unroutable(body.model, "thinking_mode");
    return conversationIn(bytes, body, history, location);
  };
}

function conversationIn(
  bytes: Buffer,
  body: MessagesBody,
  items: readonly Item[],
  location: HistoryLocation<EditedRequest>,
): Conversation<EditedRequest> {
  const { settings, history } = body;
  const held = items.length - history.length;
  const { type: thinking = "adaptive", block_binding: binding, display } = fields(settings.get("thinking"));
  // Beside any other kind of thinking, asking for the drop is itself refused.
  const canDropThinking =
    thinking === "adaptive" &&
    fields(binding).prefix_mismatch_behavior !== "drop_block" &&
    (held > 0 || history.some(({ thinks }) => thinks));
  return {
    ...claudeRules(items),
    // Another model takes no new update, but checks the history like any other.
    model: body.claude ?? { id: body.model, efforts: [], defaultEffort: "medium" },
    modelName: body.model,
    purpose: purposeOf(body),
    history: location,
    items,
    requestEffort: requestEffortIn(body),
    identity: texts(settings.get("system")).join("\n"),
    canDropThinking,
    lacksSummaries: thinking === "adaptive" && display === undefined,
    events: (index) => events(body.itemAt(index - held) ?? {}),
    write(edit) {
      const dropsThinking = edit.dropsThinking && canDropThinking;
      return writeRequest(bytes, body, { ...edit, dropsThinking }, location);
    },
  };
}

function purposeOf(body: MessagesBody): Purpose {
  const { settings, history } = body;
  if (!body.claude) return { kind: "unroutable", reason: "unsupported_model" };
  const thinking = fields(settings.get("thinking")).type;
  if (thinking === "between_tools" || thinking === "disabled")
    return { kind: "unroutable", reason: "thinking_mode" };
  const compacts = history.findLast(({ kind }) => kind === "user" || kind === "model")?.asksForSummary;
  const onDemand = settings.get("compaction") != null;
  return { kind: compacts || onDemand || asksForTitle(body) ? "side" : "step" };
}

/** Claude Code asking the main model for something like a title. */
function asksForTitle({ settings }: MessagesBody): boolean {
  const formatted = fields(settings.get("output_config")).format !== undefined && !settings.has("thinking");
  return formatted && texts(settings.get("system"))[0]?.startsWith("x-anthropic-billing-header") === true;
}

/** The `threadHash` after a message. A reply leaves it as it was, since a thread's client never sends one. */
function nextThreadHash(before: string | undefined, message: Pick<MessageItem, "kind" | "signed">): string {
  const hash = before ?? "messages thread";
  return message.kind === "model" ? hash : digest(hash, message.signed);
}

/** A thread's whole history: placeholders for what the upstream holds, and then the request's own messages. */
function wholeThread(earlier: ThreadPosition, replyHash: string, added: readonly MessageItem[]): Item[] {
  const { length, statement, compactionAt } = earlier;
  const items: Item[] = Array(length).fill({ kind: "other", hash: replyHash });
  if (statement) items[statement.at] = { kind: "update", hash: replyHash, effort: statement.effort };
  if (compactionAt !== undefined) items[compactionAt] = { kind: "other", hash: replyHash, compacts: true };
  const compacts = compactionAt === length - 1;
  items[length - 1] = { kind: "model", hash: replyHash, threadHash: earlier.hash, compacts };
  for (const message of added) {
    const before = items.at(-1);
    items.push({
      ...message,
      hash: digest(before?.hash ?? "", message.signed),
      threadHash: nextThreadHash(before?.threadHash, message),
    });
  }
  return items;
}
