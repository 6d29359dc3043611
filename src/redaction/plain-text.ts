import { allMatches, endOf, type Range } from "./ranges.ts";

/** A simpler copy of a text to search in. What is found there is masked in the original. */
export interface View {
  readonly text: string;
  /** Where ranges of this copy stand in the text that it was made from. */
  toSource(ranges: readonly Range[]): Range[];
}

/** A terminal's colour code, raw or escaped. */
const COLOUR = String.raw`(?:\x1b|\\{1,8}(?:u001[bB]|x1[bB]|033))\[[\d;?]{0,32}[A-Za-z]`;
/** An escape at any depth of JSON in JSON. */
const ESCAPE = String.raw`\\{1,16}(?:u([\da-fA-F]{4})|([nrt"'/]))`;
const QUOTE = String.raw`\\{0,8}"`;
/** Where the JSON string that holds a tool's command or output opens, and where it closes. */
const FIELD_OPENS = `${QUOTE}(?:output|stdout|stderr|content|text|command|cmd|(?:old|new)_?[sS]tring)${QUOTE}: ?${QUOTE}`;
const FIELD_CLOSES = String.raw`${QUOTE}(?=, ?${QUOTE}(?:metadata|exit_?[cC]ode|stderr|description|workdir|timeout|new_?[sS]tring)|\}$)`;
/** Spaces before a line's end. Only the first of a run can start a match, which keeps the search linear. */
const TRAILING_SPACES = String.raw` (?<!  ) *(?=[\r\n]|\\{1,16}[rn]|${COLOUR}(?:\n|$)|${FIELD_CLOSES}|$)`;
const ENCODED = new RegExp(
  String.raw`${COLOUR}|${TRAILING_SPACES}|(\r\n?|${FIELD_OPENS}|${FIELD_CLOSES})|${ESCAPE}`,
  "g",
);
const SIGNS_OF_ENCODING = ["\\", "\x1b", "\r", " \n"];
/** Without an escape, only such a field is left to decode, and its quotes are quick to find. */
const PLAIN_FIELD = new RegExp(`${FIELD_OPENS}|${FIELD_CLOSES}`.replaceAll(QUOTE, '"'));
const ESCAPED: Readonly<Record<string, string>> = { n: "\n", r: "", t: "\t" };

/** The text as a terminal would show it. A JSON field that holds a tool's text gets lines of its own. */
export function decode(text: string): View {
  const isEncoded =
    SIGNS_OF_ENCODING.some((sign) => text.includes(sign)) ||
    text.endsWith(" ") ||
    (text.includes('":') && PLAIN_FIELD.test(text));
  if (!isEncoded) return { text, toSource: (ranges) => [...ranges] };
  return rewrite(text, ENCODED, ([, lineBreak, code, letter]) => {
    if (code) return String.fromCharCode(Number.parseInt(code, 16));
    if (letter) return ESCAPED[letter] ?? letter;
    return lineBreak ? "\n" : "";
  });
}

/** Where the last line of `text` begins, which in a JSON string is after `\n`. */
export function lastLineStart(text: string): number {
  const start = text.lastIndexOf("\n") + 1;
  const escaped = text.slice(start).lastIndexOf("\\n");
  return escaped === -1 ? start : start + escaped + 2;
}

/** `     7→`, `7: `, `00007| `, `  Line 7: `, and grep's `7:` and `7-`. */
const LINE_NUMBER = String.raw` {0,8}(?:Line )?\d{1,6}(?:[→\t]|[:|] ?|-)`;
/** grep's `src/a.yml:7:` and `src/a.yml-7-`. Without a number, only a known ending tells a file from a key. */
const FILE_NAME = String.raw`[\w@./-]{0,160}?(?:[./][A-Za-z]\w{0,24}|file)(?::\d{1,6}:|-\d{1,6}-)|[\w@./-]{1,160}?\.(?:ya?ml|json|xml|toml|tf|ini|conf|cfg|properties|config|py|[jt]s|sh|txt|md)[:-]`;
/** A diff's `+` or `-`, but not the first dash of `--flag`. */
const DIFF_SIGN = String.raw`\+|-(?!-\S)`;
const BOM = "\ufeff";
const LINE_MARKS = new RegExp(
  `^(?:(?:${LINE_NUMBER}|${FILE_NAME})(?:${DIFF_SIGN})?|${DIFF_SIGN})|${BOM}`,
  "gm",
);

/** The lines without what editors, readers, grep and diff put before them. A sign becomes a space, to keep indents. */
export function stripLineMarks(text: string): View {
  return rewrite(text, LINE_MARKS, ([mark]) => (/(?:^|[\s→:|-])[+-]$/.test(mark) ? " " : ""));
}

const ASCII_FORMS: Readonly<Record<string, string>> = { "\u00a0": " ", "：": ":", "“": '"', "”": '"' };
const TYPOGRAPHY = new RegExp(`[${Object.keys(ASCII_FORMS).join("")}]`, "g");

/** The text with the space, colon and quotes that the patterns expect. Every character keeps its place. */
export function withAsciiPunctuation(text: string): string {
  return text.replace(TYPOGRAPHY, (character) => ASCII_FORMS[character] ?? character);
}

function rewrite(source: string, pattern: RegExp, replace: (match: RegExpExecArray) => string): View {
  let text = "";
  let copied = 0;
  // Each replacement's end, in the copy and in the source.
  const ends: [copy: number, source: number][] = [[0, 0]];
  for (const match of allMatches(pattern, source)) {
    text += source.slice(copied, match.index) + replace(match);
    copied = endOf(match);
    ends.push([text.length, copied]);
  }

  /** Counts on from the last replacement before `index`. */
  function inSource(index: number): number {
    let [low, high] = [0, ends.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((ends[middle]?.[0] ?? 0) <= index) low = middle;
      else high = middle - 1;
    }
    const [copy, original] = ends[low] ?? [0, 0];
    return original + index - copy;
  }

  return {
    text: text + source.slice(copied),
    toSource: (ranges) => ranges.map(([start, end]) => [inSource(start), inSource(end)]),
  };
}
