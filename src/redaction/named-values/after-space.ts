import { endOf, matchAt, type Range, rangeOf } from "../ranges.ts";
import { isCodeAt, valueAt } from "../values.ts";
import { closesString, type Mention } from "./mention.ts";
import { COMPLAINT, isOrdinary, LINKING_WORD, ONLY_WORDS } from "./prose.ts";

/** What may link a name to its value: a space, and perhaps words such as `for staging is` or `was reset to`. */
const SPACE =
  /(?:["`]|'(?!s ))?(?:((?: is generated)? (?:for|of|on|FOR) (?:\S+ ){0,3}?\S+?| (?!usage|count|limit|type|name|file|length|error|expir|reset|auth|valid|check|mismatch)[a-z\d]+(?<!ed)(?=:| =))?( is|'s| -| =| (?:was|has been) (?:changed|reset|set) to| was| to| set to| (?:will|should) be|:| ->| →)(?: now)?:?)?([ \t]+)(?:\d |--plaintext )?(?=\S)/y;
/** In `secret "db" not found`, the string is an object's name. */
const OBJECT_STATE = /["'] (?:not found|already|created|deleted|is |does )/y;
/** What leads a line of a server's configuration: `SetEnv `, `user admin `. Not the first word of a sentence. */
const DIRECTIVE = /^\s*(?![A-Z][a-z]+ )(?:user \S+|[\w-]+) $/;
const CODE_KEYWORD = /\b(?:rg|grep|return|import|const|let|var|if|not|del|assert|missing|set|unset)\b/i;
const SETS_A_VALUE =
  /\b(?:set|setx|setenv|add|put|ENV|ARG|define|machine|login|username|enable|config|crypto|mysqladmin|wifi|snmp-server|d-i|SET)\s/;

/** No sign at all: flags, `.netrc`, configuration files, SQL and sentences. */
export function afterSpace({ text, name, before, opensLine }: Mention): Range[] {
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
