import { commandKind } from "./command-kind.ts";
import { partsOfCall } from "./describe-call.ts";
import { headAndTail } from "./head-and-tail.ts";
import type { Invocation } from "./parse-shell.ts";

/** A tool that we do not know, such as an MCP server's `edit_file`, or one that types into a program. */
const WRITING_TOOL = /edit|write|patch|replace|insert|create_?file/i;
/** In a tool's arguments, or in the heading of a patch, which an escaped line break may end. */
const FILE_NAME =
  /(?<!\\)"(?:file_?|notebook_)?path": ?"([^"\n]{1,200})|\*\*\* (?:Add|Update|Delete) File: ([^"\\\n]{1,200})/gi;

/** A call's arguments. Of one that edits or writes, only the names of the files and the commands beside it. */
export function withoutWrittenText(name: string, text: string): string {
  const parts = partsOfCall(name, text);
  const writes = parts.some((part) =>
    typeof part === "string"
      ? part === "edit" || (part === "other" && WRITING_TOOL.test(name))
      : isWriter(part),
  );
  if (!writes) return text;
  const commands = parts.filter((part) => typeof part !== "string").map(outline);
  const files = Array.from(
    headAndTail(text).matchAll(FILE_NAME),
    ([, argument, heading]) => argument ?? heading,
  );
  return [...commands, ...new Set(files)].join("; ");
}

function isWriter(invocation: Invocation): boolean {
  return commandKind(invocation) === "edit" || invocation.words[0] === "tee";
}

function outline(invocation: Invocation): string {
  const [program = "", ...args] = invocation.words;
  // Such as the `echo` that feeds a `tee`.
  if (!isWriter(invocation)) return commandKind(invocation) ? invocation.words.join(" ") : program;
  const file = invocation.writesTo ?? args.at(-1) ?? "";
  // A last argument with spaces is a patch or a script.
  return /^\S+$/.test(file) ? `${program} ${file}` : program;
}
