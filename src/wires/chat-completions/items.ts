import type { Event, Item } from "../../routing/read/conversation.ts";
import { type Fields, fields, string } from "../../values.ts";
import { valueEnd } from "../json.ts";
import { blocks, signedDigest } from "../messages/items.ts";
import { markOf, progressEvents, promptEvents, replySpeaks, texts } from "../text.ts";

export interface MessageFacts extends Omit<Item, "hash"> {
  /** A digest of what the model reads in this message, apart from reasoning. */
  readonly contentDigest: string;
  readonly thinks: boolean;
}

export function describe(message: Fields): MessageFacts {
  return {
    ...kindOf(message),
    contentDigest: signedDigest(asRead(message)),
    thinks: listOf(message.reasoning_details).length > 0,
  };
}

function kindOf({
  role,
  content,
  tool_calls: calls,
  configuration_update: update,
}: Fields): Omit<Item, "hash"> {
  if (update != null) return { kind: "update", effort: string(fields(fields(update).reasoning).effort) };
  if (role === "assistant") return { kind: "model", speaks: replySpeaks(content), mark: lastMarkIn(calls) };
  if (role === "tool" || role === "function") return { kind: "result" };
  if (role !== "user") return { kind: "other" };
  // A host's reminder, or the image that a tool returned, is no new input.
  return promptEvents(content).length > 0 ? { kind: "user", speaks: "prompt" } : { kind: "other" };
}

/** Clients spell no content as `null` or `""`, move cache marks, and drop or keep reasoning as they please. */
function asRead(message: Fields): Fields {
  return {
    role: message.role,
    content: blocks(message.content)
      .filter(({ text }) => text !== "")
      .map(({ prompt_cache_breakpoint: _, ...part }) => part),
    calls: callsIn(message).map(({ id, name, text }) => [id, name, parsedArguments(text)]),
    answers: message.tool_call_id ?? undefined,
    update: message.configuration_update ?? undefined,
  };
}

/** Claude gets a call's arguments parsed, so their spacing and order make no difference to a signature. */
function parsedArguments(text: string): unknown {
  try {
    // JSON inside a string has escaped the body's limits on depth and size, which this applies.
    valueEnd(Buffer.from(text.trimStart()), 0);
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function events(message: Fields): Event[] {
  const { role, content } = message;
  if (role === "user") return promptEvents(content);
  if (role === "assistant") return [...progressEvents(content), ...callsIn(message)];
  if (role !== "tool") return [];
  return [{ type: "result", id: string(message.tool_call_id) ?? "", text: texts(content).join("\n") }];
}

function callsIn(message: Fields): Extract<Event, { type: "call" }>[] {
  return listOf(message.tool_calls).map((call) => {
    const { name, arguments: json, input } = fields(call.function ?? call.custom);
    const text = string(json) ?? string(input) ?? "";
    return { type: "call", id: string(call.id) ?? "", name: string(name) ?? "", text };
  });
}

export function lastMarkIn(calls: unknown): string | undefined {
  return markOf(listOf(calls).findLast(({ id }) => id)?.id);
}

export function listOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.map(fields) : [];
}
