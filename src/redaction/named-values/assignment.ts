import { endOf, matchAt, type Range, rangeOf } from "../ranges.ts";
import { isSecretName, type SecretName } from "../secret-names.ts";
import { isCodeAt, literalsAt, quotedAt, valueAt } from "../values.ts";
import { onFollowingLines } from "./following-lines.ts";
import { ASKS_FOR_VALUE, closesString, type Mention } from "./mention.ts";
import { isProse, ONLY_WORDS } from "./prose.ts";

/** A sign that assigns, perhaps after a type, as in `key: &str =`, `key string =` and `key[] =`. */
const SIGN =
  /(?:["'`]|\*\*)?(?:\[\d*\]|\]| \[\w{1,24}\])?(?:\??: ?[\w&'[\]<>|. ]{1,32}? (?==)| (?:As )?(?:string|String|text)| <\w{1,8}>| \{ get;[\w; ]{1,20}\}| \(default)?[ \t]*(:=|=>|[!=]==?|\?=|\|\|=|<-|=|%3D|:(?!:|\/\/))(?:\*\*(?= ))?([ \t]*)/y;

/** `name = value` in any syntax. It returns nothing at all where there is no such sign. */
export function inAssignment(mention: Mention): Range[] | undefined {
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
