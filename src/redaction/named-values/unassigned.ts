import { endOf, matchAt, type Range, rangeOf } from "../ranges.ts";
import { valueAt } from "../values.ts";
import { afterSpace } from "./after-space.ts";
import { ASKS_FOR_VALUE, type Mention } from "./mention.ts";
import { isOrdinary } from "./prose.ts";

const NEXT_LINE = /[:"'} ]{0,4}\n\s{0,40}(?:- |send )?(?=[^\s<$-]\S*(?:\n|$))/y;
const ARTICLE = / (?:the|my|our|your|its) (?:\w+ )?$/;
/** `use … as the password`, `… is my token`. */
const VALUE_FIRST =
  /(?:\b(?:[uU]ses?|[uU]sing|[tT]ype|[tT]ry|[eE]nter|with) (?:(\S+) as|(["'`]\S+) (?:for|in|into))|(\S+) is) (?:\w+ ){1,2}$/d;
/** A remark that says what the word before it is: `… (the db password)`, `"…"  # admin password`, `… <- token`. */
const LABELLED =
  /(?:\b(?:to|is|it's|use|try) (\S+) \((?:that's )?(?:the|my|our)|(["'][^\s"']+["'])[,;)]* +(?:#|\/\/)|(\S+) +(?:<-+|←))(?: \w+){0,2} $/d;
const LABEL_ENDS = /\)|\n|$/y;

/** No sign ties the value to its name: it stands below the name, before it, or after a space. */
export function unassigned(mention: Mention): Range[] {
  const { text, name, before } = mention;
  const below = matchAt(NEXT_LINE, text, name.end);
  if (below && (ASKS_FOR_VALUE.test(before) || (name.text.startsWith("--") && below[0].endsWith("- "))))
    return valueAt(text, endOf(below), "word");
  const aside = matchAt(/ \(([\w!@#$%-]{6,})\) [a-z]/dy, text, name.end);
  if (aside && !isOrdinary(aside[1] ?? "")) return [rangeOf(aside)];
  const labelled = matchAt(LABEL_ENDS, text, name.end) && LABELLED.exec(before);
  if (labelled && !isOrdinary(before.slice(...rangeOf(labelled))))
    return valueAt(text, name.start - before.length + rangeOf(labelled)[0], "word");
  const after = afterSpace(mention);
  if (after.length > 0 || !ARTICLE.test(before)) return after;
  const endsPhrase = matchAt(/[^\w ]|$| (?:and|to|for|on|in|when|field)\b/y, text, name.end);
  const first = endsPhrase && VALUE_FIRST.exec(before);
  if (!first || isOrdinary(before.slice(...rangeOf(first)))) return after;
  return valueAt(text, name.start - before.length + rangeOf(first)[0], "word");
}
