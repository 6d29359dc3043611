import { allMatches, endOf, lineEnd, lineStart, matchAt, type Range, rangeOf, shift } from "./ranges.ts";
import { isSecretName } from "./secret-names.ts";

/**
 * A string in quotes, or as Perl, Ruby and Lua write one: `q(…)`, `%q{…}`, `[[…]]`.
 * A quote with a letter after it is part of the string, since decoding has taken its backslash.
 */
const QUOTED =
  /[bfru@$]?(?:("""|''')([\s\S]*?)(?:\1|$)|(["'`])(.*?)(?:\3(?!\w)|(?=\n)|$))|(?:%[qQ]?|qq?)[({]([^\n)}]*)|\[\[(\w[^\n\]]*)/dy;
const STRINGS = /(["'`])(.*?)\1(?!\w)/dg;
/** A word ends at a quote or a tag that closes what it stands in, or at the next field of a list or a URL. */
const WORD = /(?:(?!["'`](?!\w)|<\/|[,;](?:\s|$)|[&;,][\w -]{1,24}=|\)+(?:[\s,;:]|$))\S)+/y;
/** To the end of the line, or of the JSON string that the line stands in. */
const LINE = /(?:(?!"(?:[}\]]|, ?")| #|<\/).)+/y;

/** Stands for a value that is kept elsewhere, or for none. */
const PLACEHOLDER =
  /^(?:\$\{?[A-Z_][A-Z\d_]*\}?|\$\{[\w.]+\}|\$[a-z_]+|\{[\w:.]*\}|%\w+%|%[a-z]|<[\w -]+>\W*|\*+|\.{3}|\[redacted\]?|true|false|null|nil|none|undefined|yes|no|include|omit|same-origin|\d{1,3}|\W{0,2})$/i;
/** A validator's message stands where the value would: `password: This field is required.` */
const MESSAGE =
  /["']?(?:[a-z]+ ){0,3}(?:(?:is|are|was|has) (?:required|missing|invalid|incorrect|expired|too|not)|must (?:be|not|have|contain|match)|can(?:not|'t) be|does not|(?:permission|access) denied|not found|unbound variable) ?\b/iy;
/** A command or a template that yields the value, or a gap to fill in: `<your password>`. */
const SUBSTITUTION = /["']?(?:\$\(|\$?\{\{|<[\w -]{1,40}>(?![\w<]))/y;
const TYPE = String.raw`(?:str|string|String|bytes|int|number|bool|boolean|any|Any|unknown|text|TEXT|[A-Z]\w*(?:Str|String|Token|Key|Type|Field))\b|[A-Z]\w*<[\w<>&, ]{1,60}>`;
/** A call, an index, a member of a well-known object, a type or a keyword: code, which only computes the value. */
const CODE = new RegExp(
  String.raw`(?:(?:\[\]|&)?[A-Za-z_$][\w.:$>?!-]{0,80}(?:\((?:[\w\s"'*)&$/[{])|\[["'\w]{1,40}[\]"',])|(?:self|this|cls|os|process|import|req|request|ctx|args|opts|options|config|settings|env|var|local|data|user|props|params)\??\.[A-Za-z_]|&?(?:${TYPE})(?=[ \t]*(?:[\n,;)|=[]|$))|(?:await|new|lambda|function|async|not|typeof|yield) |\()`,
  "y",
);
/** An expression goes on after an operator or an opening bracket, and after a comma if the next line is indented. */
const EXPRESSION_END = /;|\n(?:(?<![(,|?[]\n|\bor\n)|(?<=,\n)(?![ \t]))/;
/** How far to look along a line of code. */
const CODE_REACH = 200;

export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER.test(value) || matchAt(SUBSTITUTION, value, 0) !== null;
}

/** The inside of the string that opens at `index`. */
export function quotedAt(text: string, index: number): Range | undefined {
  const match = matchAt(QUOTED, text, index);
  return match ? rangeOf(match) : undefined;
}

/** The string, or else the word or the rest of the line, that begins at `index`. */
export function valueAt(text: string, index: number, extent: "word" | "line"): Range[] {
  if (matchAt(SUBSTITUTION, text, index) || matchAt(MESSAGE, text, index)) return [];
  const bare = (): Range | undefined => {
    const match = matchAt(extent === "word" ? WORD : LINE, text, index);
    return match ? [index, endOf(match)] : undefined;
  };
  const range = quotedAt(text, index) ?? bare();
  return range && !isPlaceholder(text.slice(...range).trimEnd()) ? [range] : [];
}

export function isCodeAt(text: string, index: number): boolean {
  return matchAt(CODE, text, index) !== null;
}

/** The strings in an expression, except those that say where to look: `getenv("DB_PASSWORD", "this")`. */
export function literalsAt(text: string, index: number): Range[] {
  const ahead = text.slice(index, index + CODE_REACH);
  const code = ahead.slice(0, EXPRESSION_END.exec(ahead)?.index);
  const literals = allMatches(STRINGS, code).filter(({ 2: value = "", index: at }) => {
    const lookedUp =
      /(?:\w\[|(?:get|env|pop|require|input|open|fetch|getpass|\b_)\w*\(|(?:label|text|name|prompt|help) ?[=:] ?)$/i.test(
        code.slice(0, at),
      );
    const label = /^[A-Z]+(?:_[A-Z\d]+)+$|^(?:utf-?8|ascii|hex|base64)$/.test(value);
    const key = isSecretName(value) && /^\s*:/.test(code.slice(at + value.length + 2));
    return !lookedUp && !label && !key && !isPlaceholder(value);
  });
  return shift(literals.map(rangeOf), index);
}

/** YAML's `|` and `>-`, which make the indented lines below them one string. */
export const BLOCK_SCALAR = /(?:![\w!]+ +)?[|>][+\d-]{0,2} *(?=\n)/y;

/** The lines after the one at `index`, for as long as they are indented further than `indent`. */
export function indentedBlock(text: string, index: number, indent: number): Range {
  const start = Math.min(lineEnd(text, index) + 1, text.length);
  let end = start;
  for (let at = start; at < text.length; at = lineEnd(text, at) + 1) {
    const line = text.slice(at, lineEnd(text, at));
    const depth = line.search(/[^\s-]/);
    if (depth === -1) continue;
    if (depth <= indent) break;
    end = at + line.length;
  }
  return [start, end];
}

export function columnOf(text: string, index: number): number {
  return index - lineStart(text, index);
}

const MEMBER = /(?:[:=] *|^[ \t]*- +(?![\w-]+:)|[[,]\s*(?=["'][^"'\n]*["']\s*(?:[,\]]|$)))(?=[^\s[{])/gm;

/** The values in a list or a mapping, without its keys. */
export function membersIn(text: string, [start, end]: Range): Range[] {
  const block = text.slice(start, end);
  const found: Range[] = [];
  for (const match of allMatches(MEMBER, block)) {
    if (match.index < (found.at(-1)?.[1] ?? 0) || isCodeAt(block, endOf(match))) continue;
    found.push(...valueAt(block, endOf(match), "line"));
  }
  return shift(found, start);
}
