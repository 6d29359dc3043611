import { digest } from "../../routing/digest.ts";
import type { Event, Item } from "../../routing/read/conversation.ts";
import { type Fields, fields, isFields, string } from "../../values.ts";
import { markOf, progressEvents, promptEvents, replySpeaks, texts, typedTexts } from "../text.ts";

export interface MessageItem extends Omit<Item, "hash"> {
  /** A digest of what a thinking signature covers in this message. */
  readonly signed: string;
  readonly thinks: boolean;
  readonly asksForSummary: boolean;
}

/** Claude Code appends this to the last user message to have the conversation compacted. */
const SUMMARY_REQUEST = "CRITICAL: Respond with TEXT ONLY";
/** Its answer to a call of a skill. The skill's own text may be anything. */
const SKILL_FOLLOWS = "Launching skill";

export function blocks(content: unknown): Fields[] {
  return typeof content === "string"
    ? [{ type: "text", text: content }]
    : Array.isArray(content)
      ? content.map(fields)
      : [];
}

export function hasCompaction(content: unknown): boolean {
  return blocks(content).some(({ type }) => type === "compaction");
}

export function lastMarkIn(content: unknown): string | undefined {
  const unique = blocks(content).map(({ type, id, signature }) => (type === "tool_use" ? id : signature));
  return markOf(unique.findLast(Boolean));
}

function isThinking({ type }: Fields): boolean {
  return type === "thinking" || type === "redacted_thinking";
}

/** Clients move cache marks, reorder keys, shorten lone text blocks and drop thinking. No signature notices. */
function asSigned({ cache_control: _, ...rest }: Fields): Fields {
  if (!("content" in rest) || !(typeof rest.content === "string" || Array.isArray(rest.content))) return rest;
  const kept = blocks(rest.content).filter((block) => !isThinking(block));
  return { ...rest, content: kept.map(asSigned) };
}

function sortedKeys(_: string, value: unknown): unknown {
  return isFields(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;
}

export function signedDigest(message: Fields): string {
  return digest(JSON.stringify(asSigned(message), sortedKeys));
}

/**
 * What the user added, if anything. A prompt that follows an interruption shares its message with tool results,
 * but so do the files that a tool has read, and the text of each skill that the model has called.
 */
function userEvents({ content }: Fields): Event[] {
  const all = blocks(content);
  const results = all.filter(({ type }) => type === "tool_result");
  if (results.length === 0) return all.length > 0 ? promptEvents(all) : [];
  const skills = results.filter((result) => texts(result.content)[0]?.startsWith(SKILL_FOLLOWS));
  const text = typedTexts(all).slice(skills.length).join("\n");
  return text === "" ? [] : [{ type: "prompt", text }];
}

function kindOf(message: Fields): Omit<Item, "hash"> {
  const { content } = message;
  if (message.role === "assistant")
    return {
      kind: "model",
      speaks: replySpeaks(content),
      compacts: hasCompaction(content),
      mark: lastMarkIn(content),
    };
  if (message.role === "user") {
    if (userEvents(message).length > 0) return { kind: "user", speaks: "prompt" };
    return { kind: blocks(message.content).some(({ type }) => type === "tool_result") ? "result" : "other" };
  }
  const effort = string(fields(message.output_config).effort);
  return effort ? { kind: "update", effort } : { kind: "other" };
}

export function describe(message: Fields): MessageItem {
  return {
    ...kindOf(message),
    signed: signedDigest(message),
    thinks: blocks(message.content).some(isThinking),
    asksForSummary:
      message.role === "user" &&
      texts(message.content).at(-1)?.trimStart().startsWith(SUMMARY_REQUEST) === true,
  };
}

export function events(message: Fields): Event[] {
  const tools = blocks(message.content).flatMap(toolEvents);
  if (message.role === "user") return [...tools, ...userEvents(message)];
  return message.role === "assistant" ? [...progressEvents(message.content), ...tools] : [];
}

function toolEvents(block: Fields): Event[] {
  if (block.type === "tool_use") {
    return [
      {
        type: "call",
        id: string(block.id) ?? "",
        name: string(block.name) ?? "",
        text: JSON.stringify(block.input ?? {}),
      },
    ];
  }
  if (block.type !== "tool_result") return [];
  return [
    {
      type: "result",
      id: string(block.tool_use_id) ?? "",
      text: texts(block.content).join("\n"),
      failed: block.is_error === true,
    },
  ];
}
