import { endOf, lineEnd, matchAt, type Range, rangeOf } from "../ranges.ts";
import {
  BLOCK_SCALAR,
  columnOf,
  indentedBlock,
  isCodeAt,
  literalsAt,
  membersIn,
  valueAt,
} from "../values.ts";
import type { Mention } from "./mention.ts";
import { inNeighbouringField } from "./neighbouring-field.ts";

const HERE_DOCUMENT = /<<[-~]?["']?(\w+)["']?\n([\s\S]*?)(?:\n[ \t]*\1\b|$)/dy;
/** A list or a mapping. A long one ends where another opens, so that no text is searched many times. */
const BRACKETS = /\[[^\]]{0,400}[^[\]]*|\{(?!\{|[\w:.]*\})[^}]{0,400}[^{}]*/y;

/** Blocks, lists, and a value that a formatter moved down. */
export function onFollowingLines(mention: Mention, at: number, sign: string): Range[] | undefined {
  const { text, name, before, opensLine } = mention;
  const indent = before.search(/[^\s-]|$/);
  if (matchAt(BLOCK_SCALAR, text, at)) return [indentedBlock(text, at, indent)];
  const document = matchAt(HERE_DOCUMENT, text, at);
  if (document) return [rangeOf(document)];
  if (matchAt(/\{"[^"\n]*"\}/y, text, at)) return valueAt(text, at + 1, "word"); // JSX
  const brackets = matchAt(BRACKETS, text, at);
  if (brackets && !isCodeAt(text, at))
    return name.kind === "group" || text[at] === "["
      ? membersIn(text, rangeOf(brackets))
      : inNeighbouringField(mention);
  const lineBreak = matchAt(/\\?\n\s*(?:# .*\n\s*){0,3}/y, text, at);
  if (!lineBreak) return undefined;

  const next = endOf(lineBreak);
  const line = text.slice(next, lineEnd(text, next));
  if (/^["'][^"']*["'](?!\s*:)/.test(line)) return valueAt(text, next, "word");
  if (name.doubtful) return [];
  const indented = columnOf(text, next) > indent;
  if (opensLine && (line.startsWith("- ") || (indented && name.kind === "group")))
    return membersIn(text, indentedBlock(text, at, indent));
  if (/^[\w"'-]+ ?[:=](?:\s|$)/.test(line)) return inNeighbouringField(mention);
  if (isCodeAt(text, next)) return literalsAt(text, next);
  if (indented && opensLine) return valueAt(text, next, "line");
  return sign === ":" && /^[^\s<]+$/.test(line) ? valueAt(text, next, "word") : [];
}
