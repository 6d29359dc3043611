import type { Event, Item } from "../../routing/read/conversation.ts";
import { type Fields, fields, string } from "../../values.ts";
import { progressEvents, promptEvents, replySpeaks, texts } from "../text.ts";

/** A message as OpenCode 2's request hooks show it. */
export interface Message {
  readonly id?: string | undefined;
  readonly role: string;
  readonly content: readonly Fields[];
  readonly metadata?: Fields | undefined;
}

/** The host turns this into the provider's own kind of update. */
export function marker(effort: string | undefined, previous: string | undefined): Message {
  return { role: "system", content: [{ type: "effort", effort, previous }] };
}

export function markerIn({ role, content }: Message): Fields | undefined {
  return role === "system" && content.length === 1 && content[0]?.type === "effort" ? content[0] : undefined;
}

export function isReasoning({ type }: Fields): boolean {
  return type === "reasoning";
}

export function withoutReasoning(messages: readonly Message[]): Message[] {
  return messages.flatMap((message) => {
    if (!message.content.some(isReasoning)) return message;
    const content = message.content.filter((part) => !isReasoning(part));
    return content.length > 0 ? { ...message, content } : [];
  });
}

/** `defaultEffort` is what the host sends for its marker of the default variant. */
export function describe(message: Message, defaultEffort: string): Omit<Item, "hash"> {
  const found = markerIn(message);
  if (found) return { kind: "update", effort: string(found.effort) ?? defaultEffort };
  if (message.content.some((part) => part.type === "compaction")) return { kind: "compaction" };
  if (message.role === "user") return { kind: "user", speaks: "prompt" };
  if (message.role === "assistant") return { kind: "model", speaks: replySpeaks(message.content) };
  return { kind: message.role === "tool" ? "result" : "other" };
}

export function events({ id, role, content, metadata }: Message): Event[] {
  // The host's own messages in the user's name have an id and no metadata.
  if (role === "user")
    return id !== undefined && metadata === undefined && !isCheckpoint(content)
      ? []
      : promptEvents(typed(content));
  return [...(role === "assistant" ? progressEvents(content) : []), ...content.flatMap(toolEvents)];
}

function isCheckpoint(content: readonly Fields[]): boolean {
  return texts(content)[0]?.startsWith("<conversation-checkpoint>") === true;
}

/** Attached text files are parts too, and say so in their metadata. */
function typed(content: readonly Fields[]): Fields[] {
  return content.filter((part) => fields(part.metadata).attachment === undefined);
}

function toolEvents(part: Fields): Event[] {
  const id = string(part.id) ?? "";
  if (part.type === "tool-call") {
    const text = string(part.input) ?? JSON.stringify(part.input ?? {});
    return [{ type: "call", id, name: string(part.name) ?? "", text }];
  }
  if (part.type !== "tool-result") return [];
  const { type, value } = fields(part.result);
  const text =
    type === "content" || typeof value === "string" ? texts(value).join("\n") : JSON.stringify(value ?? null);
  return [{ type: "result", id, text, failed: type === "error" }];
}
