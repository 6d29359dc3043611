import { endOf, lineEnd, matchAt, type Range, rangeOf, shift } from "./ranges.ts";
import { findSecretNames, isSecretName, type SecretName } from "./secret-names.ts";
import { columnBelow } from "./table-columns.ts";
import { columnOf, indentedBlock, isCodeAt, literalsAt, membersIn, quotedAt, valueAt } from "./values.ts";

/** A secret's name where it stands. */
interface Mention {
  readonly text: string;
  readonly name: SecretName;
  /** What precedes it on its line, as far as `CONTEXT` reaches. */
  readonly before: string;
  /** Only indentation, quotes, a comment's mark or the first parts of a dotted name precede it. */
  readonly opensLine: boolean;
}

const CONTEXT = 80;

/** The values that stand near a secret's name. The name, and the rest of the line, are kept. */
export function findNamedValues(text: string): Range[] {
  const found: Range[] = [];
  let masked: Range = [0, 0];
  for (const name of findSecretNames(text)) {
    // A name inside a value needs no look of its own, which keeps the search linear.
    if (name.start >= masked[0] && name.end < masked[1]) continue;
    const context = text.slice(Math.max(0, name.start - CONTEXT), name.start);
    const before = context.slice(context.lastIndexOf("\n") + 1);
    const mention = { text, name, before, opensLine: /^[\s"'#/;>*-]*(?:[\w-]+\.)*$/.test(before) };
    const values = assigned(mention) ?? [
      ...inNeighbouringField(mention),
      ...(name.doubtful ? [] : (inMarkupOrCall(mention) ?? unassigned(mention))),
      ...(name.doubtful ? [] : columnBelow(text, name, before)),
    ];
    found.push(...values);
    const [start, end] = values[0] ?? masked;
    masked = start >= masked[0] && start <= masked[1] ? [masked[0], Math.max(end, masked[1])] : [start, end];
  }
  return found;
}

/** A sign that assigns, perhaps after a type, as in `key: &str =`, `key string =` and `key[] =`. */
const SIGN =
  /(?:["'`]|\*\*)?(?:\[\d*\]|\]| \[\w{1,24}\])?(?:\??: ?[\w&'[\]<>|. ]{1,32}? (?==)| (?:As )?(?:string|String|text)| <\w{1,8}>| \{ get;[\w; ]{1,20}\}| \(default)?[ \t]*(:=|=>|[!=]==?|\?=|\|\|=|<-|=|%3D|:(?!:|\/\/))(?:\*\*(?= ))?([ \t]*)/y;
/** In `if not token:` and `for key in secrets:`, the colon ends a statement. */
const STATEMENT = /(?:^|\s)(?:if|elif|while|for|class|def|except|case)\s|\?\s[\w.]*$/;
/** In `Unexpected token: }`, what follows is the complaint. */
const COMPLAINT =
  /\b(?:unexpected|expected|invalid|illegal|unknown|unrecogni[sz]ed|missing|bad|next|last|near|parse|refresh|get|read|fetch|verify|validate|load|obtain|getting|reading|fetching|loading|parsing) (?:\w+ )?$/i;

/** `name = value` in any syntax. It returns nothing at all where there is no such sign. */
function assigned(mention: Mention): Range[] | undefined {
  const { text, name, before } = mention;
  const match = matchAt(SIGN, text, name.end);
  if (!match) return undefined;
  const [whole, sign = "", gap] = match;
  const at = endOf(match);
  const quoted = quotedAt(text, at) !== undefined && !closesString(before, text, at);
  const bareColon = sign === ":" && whole.startsWith(":");

  if (bareColon && isProse(mention, at)) return [];
  if (closesString(before, text, at) && ASKS_FOR_VALUE.test(before)) return undefined;
  if (name.text === "PWD" && text[at] === "/") return [];
  if (sign.endsWith("==") || sign === "!=") return quoted && !name.doubtful ? valueAt(text, at, "word") : [];
  if (sign === ":" && gap === "" && text[at] === "-") return valueAt(text, at + 1, "word"); // ${NAME:-default}
  if (quoted) return stringsFrom(text, at);
  if (name.doubtful && name.text !== name.text.toUpperCase() && !mention.opensLine && gap !== "") return [];
  return onFollowingLines(mention, at, sign) ?? unquoted(mention, at, sign === "=" && !whole.includes(" "));
}

/** `"old" -> "new"` in a Terraform plan, `"Basic " + btoa("…")`, and `user, password = "me", "…"`. */
const SECOND_STRING = /["'](?: -> | ?\+ ?(?:[\w.]+\()?|, (?=["'][^"'\n]*["'](?:\n|$|"[,}])))(?=["'])/y;

function stringsFrom(text: string, at: number): Range[] {
  const first = valueAt(text, at, "word");
  const link = first[0] && matchAt(SECOND_STRING, text, first[0][1]);
  return link ? [...first, ...valueAt(text, endOf(link), "word")] : first;
}

/** In `input("Password: ")`, the quote after the sign opens no value. */
function closesString(before: string, text: string, at: number): boolean {
  return (
    /^["'](?:[)},;\]](?:[\s,;)"]|$)|\s|$)/.test(text.slice(at, at + 3)) && before.includes(text.charAt(at))
  );
}

function isProse({ text, name, before }: Mention, at: number): boolean {
  if (name.text === "PASS") return true;
  if (before.endsWith(":param ")) return true;
  if (name.text === "auth" && matchAt(/(?!bearer|basic)[a-z]+ [a-z]/y, text, at)) return true;
  // A path, as in `/etc/passwd: Permission denied` or a heading of `ls -R`.
  if (
    /(?:^|\s)[\w.-]*\/(?!\/)[\w./-]*$/.test(before) &&
    /^:(?:\n| [A-Z][a-z]+ )/.test(text.slice(name.end, at + 24))
  )
    return true;
  if (/^test_|^Test[A-Z]/.test(name.text)) return true;
  if (STATEMENT.test(before) && /^(?:\n|$|#|return |raise |pass|continue|break)/.test(text.slice(at, at + 9)))
    return true;
  return name.kind !== "password" && COMPLAINT.test(before);
}

/** YAML's `|` and `>-`, or the opening of a here-document. */
const BLOCK_SCALAR = /(?:![\w!]+ +)?[|>][+\d-]{0,2} *(?=\n)/y;
const HERE_DOCUMENT = /<<[-~]?["']?(\w+)["']?\n([\s\S]*?)(?:\n[ \t]*\1\b|$)/dy;
const BRACKETS = /\[[^\]]{0,400}|\{(?!\{|[\w:.]*\})[^}]{0,400}/y;

/** Blocks, lists, and a value that a formatter moved down. */
function onFollowingLines(mention: Mention, at: number, sign: string): Range[] | undefined {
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

/** In `TOKEN=abc make test`, the value is one word. In a file of settings it is the whole line. */
const ONLY_WORDS =
  /[^\s"'`]{1,64}(?: (?!(?:make|npm|npx|pnpm|yarn|bun|node|python3?|go|cargo|docker|psql|mysql|pytest|git|gh|aws|terraform|kubectl)\b)[A-Za-z\d][\w!-]*){1,24}(?=\n|$|"[,}])/y;
const BARE_LINE = /[^\s"'`.$]+(?<![,(])(?=\n|$)/y;
const SCHEME = /(?:Bearer|Basic|Token|Digest|ApiKey|Bot) +|[&!]!?\w+ +/iy;

function unquoted({ text, name, before, opensLine }: Mention, start: number, tight: boolean): Range[] {
  const scheme = matchAt(SCHEME, text, start);
  const at = scheme ? endOf(scheme) : start;
  if (closesString(before, text, at)) return [];
  const fallback = matchAt(/\$\{[\w.]+:[-=]?([^}\n]+)\}/dy, text, at);
  if (fallback) return [rangeOf(fallback)];
  // A line of `env` or of a settings file, such as `DB_PASSWORD=Summer(2024)`, is no code.
  const setting = opensLine && tight && /^[A-Z\d_]+$/.test(name.text) && matchAt(BARE_LINE, text, at);
  if (isCodeAt(text, at)) return setting ? [rangeOf(setting)] : literalsAt(text, at);
  const [word] = valueAt(text, at, "word");
  if (!word || isVariable(text, word, name)) return [];
  if (name.kind === "header" && !scheme) {
    const header = matchAt(/(?:(?!["'](?:[\s,})]|$)).)+/y, text, at);
    return header ? [rangeOf(header)] : [];
  }
  const words = matchAt(ONLY_WORDS, text, at);
  if (words && (opensLine || name.kind === "password")) return [rangeOf(words)];
  return opensLine && !tight && !scheme ? valueAt(text, at, "line") : [word];
}

/** `password=password`, `self.token = user.token` and `{ token: accessToken }` pass a variable on. */
function isVariable(text: string, [start, end]: Range, name: SecretName): boolean {
  const value = text.slice(start, end);
  if (!/^[A-Za-z_.]+$/.test(value)) return false;
  const last = value.slice(value.lastIndexOf(".") + 1);
  const letters = (word: string): string => word.replace(/[^a-z]/gi, "").toLowerCase();
  if (letters(last) === letters(name.text)) return true;
  return /[a-z][A-Z_.]/.test(value) && isSecretName(last) && matchAt(/[,;)]| \}/y, text, end) !== null;
}

const VALUE_FIELD = String.raw`(?:(?<![\w/-])(?:(?:parameter|secret|string|default)_?)?(?:value|default|string|content)["']?(?: {0,16}(?:=>|[:=])|>| (?=["']))|--(?:value|body|secret-string|data) ) *`;
/** The search stops where the next entry is named. */
const FIELD_AFTER = new RegExp(
  String.raw`(?:(?!(?<!\/)\b(?:name|key|variable)["']?(?: ?[:=>]| ")|\n\}|\/>)[\s\S]){0,240}?${VALUE_FIELD}`,
  "iy",
);
const FIELD_BEFORE = new RegExp(String.raw`${VALUE_FIELD}(?=\S[^\n]*(?:\n[^\n-]*)?$)`, "i");
const NAMES_AN_ENTRY =
  /(?:name|key|id|type|variable|output|env|set|for|argument|option)["']?(?: *[:=>(] *| )["']?[\w./:-]*$/i;

/** One field holds the name and another the value: Kubernetes, Terraform, XML attributes, cloud parameters. */
function inNeighbouringField({ text, name, before }: Mention): Range[] {
  const isKey = /^["']?\s?[:=]/.test(text.slice(name.end, name.end + 3));
  if (!isKey && !NAMES_AN_ENTRY.test(before) && !before.endsWith("<")) return [];
  const after = matchAt(FIELD_AFTER, text, name.end);
  if (after && text[endOf(after)] !== "\n") {
    const at = endOf(after);
    if (matchAt(BLOCK_SCALAR, text, at))
      return [indentedBlock(text, at, columnOf(text, at) - "value: ".length)];
    return isCodeAt(text, at)
      ? literalsAt(text, at)
      : valueAt(text, at, /[:>] ?$/.test(after[0]) ? "line" : "word");
  }
  const start = Math.max(0, name.start - 2 * CONTEXT);
  const earlier = isKey ? null : FIELD_BEFORE.exec(text.slice(start, name.start));
  return earlier ? valueAt(text, start + endOf(earlier), "word") : [];
}

const ELEMENT = /(?: [^<>\n]{0,80})?>\s*(?:<!\[CDATA\[)?([^<\s][^<]{0,500}?)(?:\]\]>|<\/)/dy;
/** `setPassword("…")`, `define("PASSWORD", "…")`, `["--token", "…"]`. */
const ARGUMENT = /\(\s*(?=b?["'])|(?<=[pP]assword)\((?=\w+, ["'])|["'\]]{1,2},\s*(?=["'])/y;
/** A variable and a string with only punctuation between: `strcpy(password, "…")`, `password.equals("…")`. */
const BESIDE_VARIABLE =
  /(?:, ?(?:<<)?|\{|(?:\(\))?\)?\.(?:toBe|toEqual|isEqualTo|[eE]quals\w*|compare\w*|assign|set\w*)\()(?=["'][^\s,}"']+["'])/y;
/** `"…".equals(password)` and `assertEquals("…", user.getPassword())`. */
const COMPARED_FIRST = /["']([^"']+)["']\.[eE]quals\w*\([\w.]*$|Equals\("([^"]+)", [\w.]*$/d;
/** The next cell of a table's row, or the definition of a term. */
const NEXT_CELL = /:?<\/(?:t[dh]|dt)>\s*<[td]d(?=[ >])/y;
/** What is done with a thing that was looked up by name: `getByLabel("Password").fill("…")`, `env("TOKEN") ?? "…"`. */
const AFTER_LOOKUP =
  /\]?["'][)\]]? ?(?:, with:|\{|\|\||\?[?:]|or|\.(?:fill|type|send_?[kK]eys|set\w*|\w*(?:[oO]r|[eE]lse|[dD]efault))\((?:\|_?\|)?) ?(?=["'])/y;

function inMarkupOrCall({ text, name, before }: Mention): Range[] | undefined {
  if (/<(?:\w+:)?$/.test(before)) {
    const element = matchAt(ELEMENT, text, name.end);
    // Without its closing tag it is a placeholder, as in `--token <TOKEN>`.
    const closing = element ? text.slice(endOf(element), endOf(element) + CONTEXT) : "/";
    return element && (closing.includes(name.text) || closing.trim() === "") ? [rangeOf(element)] : [];
  }
  const tag = matchAt(/(?:name|key)=["'][\w.-]*$/.test(before) ? /["']/y : NEXT_CELL, text, name.end);
  const named = tag && matchAt(ELEMENT, text, endOf(tag));
  if (named) return [rangeOf(named)];
  const unquotedName = name.kind === "password" && /(?:^|[(.{+-]|, |string |^\s+)$/.test(before);
  const link =
    matchAt(AFTER_LOOKUP, text, name.end) ?? (unquotedName && matchAt(BESIDE_VARIABLE, text, name.end));
  if (link) return valueAt(text, endOf(link), "word");
  const compared = before.includes("quals") && COMPARED_FIRST.exec(before);
  if (compared) return shift([rangeOf(compared)], name.start - before.length);
  const argument = matchAt(ARGUMENT, text, name.end);
  if (!argument) return undefined;
  if (argument[0].startsWith("("))
    return /^(?:get|has(?!h)|is|read|load|fetch|find|parse|require|delete|Invalid|Expired|Bad)/.test(
      name.text,
    )
      ? []
      : literalsAt(text, name.end);
  const isArgument =
    name.text.startsWith("-") ||
    /\w\(\s*(?:[\w.]+, ?)?["'][^"']*$|"set", ?"$|(?:^|[\s[])\(["']$/.test(before);
  return isArgument ? valueAt(text, endOf(argument), "word") : [];
}

/** A name that is asked for, or given as a flag or a form's field, has its value alone on the next line. */
const ASKS_FOR_VALUE = /(?:\b(?:echo|printenv|cat|expect) ["'${]{0,3}[\w./]*|; name=")$/;
const NEXT_LINE = /[:"'} ]{0,4}\n\s{0,40}(?:- |send )?(?=[^\s<$-]\S*(?:\n|$))/y;
const ARTICLE = / (?:the|my|our|your|its) (?:\w+ )?$/;
/** `use … as the password`, `… is my token`. */
const VALUE_FIRST =
  /(?:\b(?:[uU]ses?|[uU]sing|[tT]ype|[tT]ry|[eE]nter|with) (?:(\S+) as|(["'`]\S+) (?:for|in|into))|(\S+) is) (?:\w+ ){1,2}$/d;

/** No sign ties the value to its name: it stands below the name, before it, or after a space. */
function unassigned(mention: Mention): Range[] {
  const { text, name, before } = mention;
  const below = matchAt(NEXT_LINE, text, name.end);
  if (below && (ASKS_FOR_VALUE.test(before) || (name.text.startsWith("--") && below[0].endsWith("- "))))
    return valueAt(text, endOf(below), "word");
  const aside = matchAt(/ \(([\w!@#$%-]{6,})\) [a-z]/dy, text, name.end);
  if (aside && !isOrdinary(aside[1] ?? "")) return [rangeOf(aside)];
  const after = afterSpace(mention);
  if (after.length > 0 || !ARTICLE.test(before)) return after;
  const endsPhrase = matchAt(/[^\w ]|$| (?:and|to|for|on|in|when|field)\b/y, text, name.end);
  const first = endsPhrase && VALUE_FIRST.exec(before);
  if (!first || isOrdinary(before.slice(...rangeOf(first)))) return after;
  return valueAt(text, name.start - before.length + rangeOf(first)[0], "word");
}

function isOrdinary(word: string): boolean {
  return LINKING_WORD.test(word) || ORDINARY_WORD.test(word);
}

const SPACE =
  /(?:["`]|'(?!s ))?(?:((?: is generated)? (?:for|of|on|FOR) (?:\S+ ){0,3}?\S+?| (?!usage|count|limit|type|name|file|length|error|expir|reset|auth|valid|check|mismatch)[a-z\d]+(?<!ed)(?=:| =))?( is|'s| -| =| (?:was|has been) (?:changed|reset|set) to| was| to| set to| (?:will|should) be|:| ->| →)(?: now)?:?)?([ \t]+)(?:\d |--plaintext )?(?=\S)/y;
const LINKING_WORD =
  /^(?:a|an|the|is|was|are|be|has|have|had|not|never|now|still|too|also|and|or|but|if|in|on|of|to|for|from|with|via|as|at|by|that|this|it|its|my|your|so|when|what|where|which|will|can|cannot|could|should|must|may|does|did|do|flag|option|argument|requires)[.,:;!?]*$/i;
/** In `secret "db" not found`, the string is an object's name. */
const OBJECT_STATE = /["'] (?:not found|already|created|deleted|is |does )/y;
/** What follows a secret's name in a sentence that is about the secret and does not give it. */
const ORDINARY_WORD =
  /^(?:\w+(?:ed|ing|ly|tion|ment|able)|empty|blank|set|unset|valid|invalid|wrong|correct|incorrect|weak|short|long|ok|optional|sent|shown|used|hash|field|input|file|form|reset|change|check|policy|manager|prompt|error|mismatch|found|here|below|above|only|auth|login|flow|refresh|string|text|null|none|nil|list|get|create|delete|varchar\W.*)[.,:;!?]*$/i;
/** What leads a line of a server's configuration: `SetEnv `, `user admin `. Not the first word of a sentence. */
const DIRECTIVE = /^\s*(?![A-Z][a-z]+ )(?:user \S+|[\w-]+) $/;
const CODE_KEYWORD = /\b(?:rg|grep|return|import|const|let|var|if|not|del|assert|missing|set|unset)\b/i;
const SETS_A_VALUE =
  /\b(?:set|setx|setenv|add|put|ENV|ARG|define|machine|login|username|enable|config|crypto|mysqladmin|wifi|snmp-server|d-i|SET)\s/;

/** No sign at all: flags, `.netrc`, configuration files, SQL and sentences. */
function afterSpace({ text, name, before, opensLine }: Mention): Range[] {
  const match = matchAt(SPACE, text, name.end);
  if (!match || name.text === "PASS" || /^[pP]ass$/.test(name.text) || /^test_|^Test[A-Z]/.test(name.text))
    return [];
  if (match[2] === "'s" && name.kind !== "password") return [];
  const at = endOf(match);
  const [range] = valueAt(text, at, "word");
  if (!range || text[at] === "-") return [];
  const word = text.slice(...range);
  if (name.text.startsWith("-")) return /^--?no-/.test(name.text) || LINKING_WORD.test(word) ? [] : [range];
  if (name.kind === "header" || name.kind === "group" || COMPLAINT.test(before)) return [];
  // After a quoted name, only another string is its value.
  if (/^(?!'s )["']/.test(match[0]) && range[0] === at) return [];
  if (range[0] > at)
    return closesString(before, text, at) || matchAt(OBJECT_STATE, text, range[1]) ? [] : [range];

  if (isOrdinary(word) || !/^[\w$!@#%]/.test(word) || isCodeAt(text, at)) return [];
  const endsLine = /^(?:;|[ \t]*(?:\n|$)|"[,}])/.test(text.slice(range[1], range[1] + 8));
  const isCompound =
    /[A-Za-z][_-][A-Z]|^[a-z]+_|-password$/.test(name.text) &&
    DIRECTIVE.test(before) &&
    !CODE_KEYWORD.test(before);
  const isSetting = (endsLine && (opensLine || isCompound)) || SETS_A_VALUE.test(before);
  const isTold =
    match[2] === " to"
      ? /\b(?:set|change|reset|update)/i.test(before)
      : match[2] !== undefined ||
        /\b(?:with|use|using|and|try|here is|here's)(?: the| my)?(?: api)? $/i.test(before);
  const isNoWord = /[a-z][^a-z]{0,4}\d|\w[!@#$%]\w/i.test(word) || /^[a-z]+(?:-[a-z]+){2}/.test(word);
  const isUserAndPassword = /^[a-z][\w.-]*:[a-z]/i.test(word);
  if (!isSetting && !isTold && !isUserAndPassword && !(isNoWord && name.kind === "password")) return [];
  const words = /phrase|mnemonic/i.test(name.text) ? matchAt(ONLY_WORDS, text, at) : null;
  return [words ? rangeOf(words) : range];
}
