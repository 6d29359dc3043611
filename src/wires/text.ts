import { digest } from "../routing/digest.ts";
import type { Event } from "../routing/read/conversation.ts";
import { fields, string } from "../values.ts";

const TEXT_PARTS: ReadonlySet<unknown> = new Set(["text", "input_text", "output_text"]);

/** Blocks that hosts put into user messages, before or after what the user typed. */
const HOST_TAGS =
  "system-reminder|environment_context|user_instructions|turn_aborted|subagent_notification|total_tokens|local-command-caveat|local-command-stdout";
const OPENING_TAG = new RegExp(`<(${HOST_TAGS})>`, "g");

/** How whole messages begin that a host wrote in the user's name. */
const HOST_MESSAGE =
  /^(?:<command-name>|# AGENTS\.md instructions|Instructions from: |Attached (?:image\(s\)|media) from tool result|What did we do so far\?$|Continue if you have next steps, or stop|Summarize the task tool output above)/;

/** OpenCode puts this before the contents of a file that the user mentions. */
const FILE_FOLLOWS = "Called the Read tool with the following input";

/** The text in a string or a list of content parts. Images, files and anything opaque are left out. */
export function texts(content: unknown): string[] {
  if (!Array.isArray(content)) return typeof content === "string" ? [content] : [];
  return content.map(fields).flatMap((part) => (TEXT_PARTS.has(part.type) ? (string(part.text) ?? []) : []));
}

/** What the user really typed in a user message. */
function typedText(content: unknown): string {
  return texts(content)
    .filter(
      (text, index, all) =>
        !text.startsWith(FILE_FOLLOWS) && !(all[index - 1]?.startsWith(FILE_FOLLOWS) && text.startsWith("<")),
    )
    .map(withoutHostBlocks)
    .filter((text) => text !== "" && !HOST_MESSAGE.test(text))
    .join("\n");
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
  const text = typedText(content) || (texts(content).length === 0 ? "(attachments only)" : "");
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
