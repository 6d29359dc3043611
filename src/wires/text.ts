import { digest } from "../routing/digest.ts";
import type { Event } from "../routing/read/conversation.ts";
import { fields, string } from "../values.ts";

const TEXT_PARTS: ReadonlySet<unknown> = new Set(["text", "input_text", "output_text"]);

/** Blocks that hosts put into user messages, before or after what the user typed. */
const HOST_TAGS = [
  // Claude Code, and the first also OpenCode
  "system-reminder|total_tokens|task-notification|local-command-(?:caveat|stdout|stderr)|bash-(?:input|stdout|stderr)",
  // Codex
  "environment_context|user_instructions|turn_aborted|subagent_notification|skill|hook_prompt|user_shell_command",
];
/** Claude Code repeats an `id` in the closing tag, so that quoted text cannot close the block. */
const OPENING_TAG = new RegExp(`<((?:${HOST_TAGS.join("|")})(?: id="\\w+")?)[ >]`, "g");

/** How whole texts begin that a host wrote in the user's name. */
const HOST_MESSAGES = [
  // Claude Code
  /^(?:<command-name>|Tool loaded\.(?:\n|$)|Stop hook feedback:|Output token limit hit)/,
  /^\[(?:Request interrupted by user|Image: |[a-z-]+-enforce\])/,
  // Codex
  /^# AGENTS\.md instructions/,
  // OpenCode
  /^(?:Instructions from: |Attached (?:image\(s\)|media) from tool result|What did we do so far\?$)/,
  /^(?:Continue if you have next steps, or stop|Summarize the task tool output above)/,
];

/** OpenCode puts this before the contents of a file that the user mentions. */
const FILE_FOLLOWS = "Called the Read tool with the following input";

/** The text in a string or a list of content parts. Images, files and anything opaque are left out. */
export function texts(content: unknown): string[] {
  if (!Array.isArray(content)) return typeof content === "string" ? [content] : [];
  return content.map(fields).flatMap((part) => (TEXT_PARTS.has(part.type) ? (string(part.text) ?? []) : []));
}

/** What the user really typed in a user message. */
export function typedTexts(content: unknown): string[] {
  return texts(content)
    .filter(
      (text, index, all) =>
        !text.startsWith(FILE_FOLLOWS) && !(all[index - 1]?.startsWith(FILE_FOLLOWS) && text.startsWith("<")),
    )
    .map(withoutHostBlocks)
    .filter((text) => text !== "" && !HOST_MESSAGES.some((opening) => opening.test(text)));
}

function withoutHostBlocks(text: string): string {
  let kept = "";
  let at = 0;
  for (const { 1: tag, index } of text.matchAll(OPENING_TAG)) {
    if (index < at) continue;
    const closing = `</${tag}>`;
    const end = text.indexOf(closing, index);
    // A tag that never closes is the user's own text. Stopping also keeps the search linear.
    if (end === -1) break;
    kept += text.slice(at, index);
    at = end + closing.length;
  }
  return (kept + text.slice(at)).trim();
}

export function promptEvents(content: unknown): Event[] {
  const text = typedTexts(content).join("\n") || (texts(content).length === 0 ? "(attachments only)" : "");
  return text === "" ? [] : [{ type: "prompt", text }];
}

/** Most replies only call a tool. Marking them spares the evidence a search through all of them for text. */
export function replySpeaks(content: unknown): "progress" | undefined {
  return progressEvents(content).length > 0 ? "progress" : undefined;
}

export function progressEvents(content: unknown): Event[] {
  const text = texts(content).join("\n");
  return text === "" ? [] : [{ type: "progress", text }];
}

/** A reply's `mark`, from a tool call's id or the seal on its reasoning. The end of a long seal is unique too. */
export function markOf(unique: unknown): string | undefined {
  return typeof unique === "string" && unique !== "" ? digest(unique.slice(-64)) : undefined;
}
