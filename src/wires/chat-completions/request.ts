import { nameToLookUp } from "../../catalogue/model-name.ts";
import { claudeModel, gptModel } from "../../catalogue/models.ts";
import { digest } from "../../routing/digest.ts";
import { type Conversation, type Item, unroutable } from "../../routing/read/conversation.ts";
import { fields, string } from "../../values.ts";
import { type Body, createBodyReader } from "../body.ts";
import type { EditedRequest, HttpWire, ModelHints } from "../http-wire.ts";
import { claudeRules } from "../messages/write.ts";
import { gptRules, isClear, whyGptTakesNoUpdates } from "../responses/rules.ts";
import { texts } from "../text.ts";
import { describe, events, listOf, type MessageFacts } from "./items.ts";
import { requestEffortIn, writeRequest } from "./write.ts";

type ChatItem = MessageFacts & Item & { readonly isSystemPrompt: boolean };

export function createRequestReader(): HttpWire["read"] {
  const readBody = createBodyReader<MessageFacts, ChatItem>({
    name: "messages",
    // Claude's updates outlive a change of model, as its signatures do.
    seed: (model, { knownAs }) =>
      claudeModel(nameToLookUp(model, knownAs)) ? "chat-completions claude" : `chat-completions gpt ${model}`,
    describe,
    link(message, _, before, seed) {
      // The system prompt names the model and the date. As on Messages, its text is no part of the history.
      const isSystemPrompt = message.kind === "other" && (before?.isSystemPrompt ?? true);
      const hash = digest(before?.hash ?? seed, isSystemPrompt ? "system" : message.contentDigest);
      return { ...message, isSystemPrompt, hash };
    },
  });
  return (bytes, hints = {}) => conversationIn(bytes, readBody(bytes, hints), hints);
}

function conversationIn(bytes: Buffer, body: Body<ChatItem>, hints: ModelHints): Conversation<EditedRequest> {
  const { settings, history: items } = body;
  const name = nameToLookUp(body.model, hints.knownAs);
  const claude = claudeModel(name);
  const model = claude ?? gptModel(name);
  // OpenRouter refuses any update for another model, so not even the earlier ones are put back.
  if (!model) return unroutable(body.model, "unsupported_model");
  if (items.length === 0) return unroutable(body.model, "no_messages");
  const requestEffort = requestEffortIn(body, Boolean(claude));
  const reasoning = fields(settings.get("reasoning"));
  if (reasoning.enabled === false || (claude && requestEffort === "none"))
    return unroutable(body.model, "thinking_mode");
  const reason = whyNoNewUpdates(settings) ?? (claude ? undefined : whyGptTakesNoUpdates(settings));
  if (reason && !claude) return unroutable(body.model, reason);

  const canDropThinking = claude !== undefined && items.some(({ thinks }) => thinks);
  return {
    ...(claude ? claudeChatRules(items) : gptRules(items)),
    model,
    modelName: body.model,
    // Claude's earlier updates go out even then, since its replies are signed against them.
    purpose: reason ? { kind: "unroutable", reason } : { kind: "step" },
    history: { kind: "request" },
    items,
    requestEffort,
    identity:
      string(settings.get("prompt_cache_key")) ??
      (items[0]?.isSystemPrompt ? texts(body.itemAt(0)?.content).join("\n") : undefined),
    canDropThinking,
    events: (index) => events(body.itemAt(index) ?? {}),
    write: (edit) =>
      writeRequest(
        bytes,
        body,
        { ...edit, dropsThinking: edit.dropsThinking && canDropThinking },
        Boolean(claude),
      ),
  };
}

function whyNoNewUpdates(settings: Body<object>["settings"]): string | undefined {
  // A budget of thinking tokens stands in place of an effort.
  if (fields(settings.get("reasoning")).max_tokens != null) return "thinking_mode";
  // This cuts messages out of a long history, and with them any update.
  const compresses = listOf(settings.get("plugins")).some(
    ({ id, enabled }) => id === "context-compression" && enabled !== false,
  );
  return compresses || [settings.get("transforms")].flat().includes("middle-out")
    ? "auto_truncation"
    : undefined;
}

/** Claude's own rules, except that OpenRouter refuses two updates in a row on every model. */
function claudeChatRules(items: readonly Item[]): Pick<Conversation, "updateRule" | "keeps" | "slot"> {
  return {
    ...claudeRules(items),
    keeps: ({ at }) => isClear(items, at),
    slot: () => (isClear(items, items.length) ? items.length : undefined),
  };
}
