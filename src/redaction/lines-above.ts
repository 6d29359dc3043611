import { credentialHeaderIn } from "./credential-files.ts";
import { decode, lastLineStart, stripLineMarks } from "./plain-text.ts";
import type { Range } from "./ranges.ts";

/** How far up the search goes. */
const MAX_REACH = 65_536;
/** Most searches end within a few lines, so the text is read in growing pieces. */
const REACHES = [200, 2048, 8192, MAX_REACH];
/** A table that is too long to follow has its heading at the top of the text. */
const TOP_CHARS = 2048;
const MAX_LINE_CHARS = 300;

/**
 * The few lines before `end` that can make a secret of what follows, however far up they stand: the name of the
 * file being shown, the opening of a long string, the keys that enclose it, or a table's heading.
 */
export function governingLines(text: string, end: number): string {
  if (end === 0) return "";
  const above = text.slice(Math.max(0, end - MAX_REACH), end);
  return credentialHeaderIn(above) || unclosedStringIn(above) + outline(text, end);
}

/** As they are, in JSON, and in JSON in JSON. */
const TRIPLE_QUOTES = ["'", '"', '\\"', '\\\\\\"'].map((quote) => quote.repeat(3));

/** The line that opens a here-document or a string in triple quotes, if that is still open at the end. */
function unclosedStringIn(text: string): string {
  const lineAt = (index: number): string => {
    const start = lastLineStart(text.slice(0, index).slice(-MAX_LINE_CHARS));
    const from = Math.max(0, index - MAX_LINE_CHARS) + start;
    return `${decode(text.slice(from, index + MAX_LINE_CHARS)).text.split("\n")[0]}\n`;
  };
  if (text.includes("<<")) {
    const at = text.lastIndexOf("<<");
    const line = lineAt(at);
    const delimiter = /<<[-~]? ?["']?([A-Za-z]\w*)/.exec(line)?.[1];
    // The first occurrence is the opening itself.
    if (delimiter && text.slice(at).split(delimiter, 3).length === 2) return line;
  }
  const quotes = TRIPLE_QUOTES.find((each) => text.includes(each));
  return quotes && text.split(quotes).length % 2 === 0 ? lineAt(text.lastIndexOf(quotes)) : "";
}

/** No list or table has a statement in it, so nothing above one matters. */
const STATEMENT = /[\w\])];$|\)(?: \{|:)$|^\s*(?:return |const |self\.|\/\*\*)/;

/** The keys that enclose the line before `end`, and the heading of its table. */
function outline(text: string, end: number): string {
  // The commonest statement, told without decoding anything.
  if (text.endsWith(";\n", end)) return "";
  let kept: string[] = [];
  for (const reach of REACHES) {
    const start = Math.max(0, end - reach);
    const top = reach === MAX_REACH ? wholeLines(text, [0, Math.min(start, TOP_CHARS)]) : [];
    const lines = [...top, ...wholeLines(text, [start, end])];
    // Nothing governs a statement, or a line so long that it fills the piece.
    if (lines.length === 0 ? reach > MAX_LINE_CHARS : STATEMENT.test(lines.at(-1) ?? "")) return "";

    const tableStart = startOfTable(lines);
    const enclosing = enclosingLines(lines);
    // A title or a rule may stand above a heading, and `INSERT INTO` above rows that are unlike it.
    const isHeading = (index: number): boolean => index >= tableStart - 1 && index <= tableStart + 2;
    kept = lines.filter((_, index) => enclosing.has(index) || isHeading(index));
    if (start === 0 || reach === MAX_REACH) break;
    const reachesMargin = [...enclosing].some((index) => indentOf(lines[index] ?? "") === 0);
    if (tableStart > 0 && (reachesMargin || lines.some((line) => STATEMENT.test(line)))) break;
  }
  return kept.map((line) => `${line.slice(0, MAX_LINE_CHARS)}\n`).join("");
}

/** The lines that lie wholly in a range and are not blank, without escapes and marks. */
function wholeLines(text: string, [start, end]: Range): string[] {
  const lines = stripLineMarks(decode(text.slice(start, end)).text).text.split("\n");
  return lines.slice(start === 0 ? 0 : 1, -1).filter((line) => line.trim() !== "");
}

/** The index of the first of the rows that `lines` ends with, or its length if it ends with none. */
function startOfTable(lines: readonly string[]): number {
  const last = lines.at(-1)?.trim() ?? "";
  const divider = ["|", "│", "\t", ",", ";", "  "].find((each) => last.includes(each));
  if (!divider) return lines.length;
  return lines.findLastIndex((line) => !line.includes(divider) && /\w/.test(line)) + 1;
}

/** The indexes of the last line, and of each above it that is indented less than all that follow. */
function enclosingLines(lines: readonly string[]): Set<number> {
  const found = new Set<number>();
  let depth = Number.POSITIVE_INFINITY;
  for (let index = lines.length - 1; index >= 0 && depth > 0; index--) {
    const indent = indentOf(lines[index] ?? "");
    if (indent >= depth) continue;
    found.add(index);
    depth = indent;
  }
  return found;
}

/** A list's dash counts as indentation. */
function indentOf(line: string): number {
  let indent = 0;
  while (line[indent] === " " || line[indent] === "\t" || line[indent] === "-") indent++;
  return indent;
}
