import { isCodeWord, isProseWord } from "./vocabulary.ts";

/** A word, a number or an identifier. A path is several. */
export interface Token {
  readonly text: string;
  readonly start: number;
  readonly end: number;
  /** A `fragment` is a short number or a letter or two: harmless alone, but a key can be spelled in many. */
  readonly kind: "word" | "identifier" | "fragment" | "unknown";
}

const LATIN = String.raw`[\p{Script=Latin}\p{N}\u0300-\u036f]+`;
/** Symbols within a word hold it together, so that a password is judged whole. Only a class's name stands apart from its package's. */
const TOKEN = new RegExp(
  String.raw`(${LATIN}(?:(?!\.[A-Z][a-z]+[A-Z])[-_.!#$%&*+?@^~]{1,3}${LATIN})*)|[^\P{L}\p{Script=Latin}]+`,
  "gu",
);

const FRAGMENT = /^(?:\d{1,5}(?:[mnµ]?s|min|[kKMG]i?[bB]|px|st|nd|rd|th)?|[\p{L}\d]{1,2})$/u;
/** Such as `TS2345` or `E0308`. */
const ERROR_CODE = /^[A-Z]{1,2}\d{3,5}$/;
const HEX_BYTE = /^[a-f]{2}$/i;
/** In lower case, in capitals, or with a capital first. */
const ONE_WORD = /^(?:.[^\p{Lu}]*|[^\p{Ll}]*)$/u;
const PART_OF_IDENTIFIER = /\p{Lu}?\p{Ll}+\d*|\p{Lu}+(?!\p{Ll})\d*|\d+|[^-_.]/gu;
/** A word with a longer number is how passwords are made. */
const FRAGMENT_OF_IDENTIFIER = /^(?:[a-z]{1,2}|[a-z]?\d)$/i;
const MAX_PARTS_OF_IDENTIFIER = 7;

export function tokensIn(text: string): Token[] {
  return Array.from(text.matchAll(TOKEN), ({ 0: token, 1: latin, index }) => ({
    text: token,
    start: index,
    end: index + token.length,
    kind: latin ? kindOf(token) : "word",
  }));
}

function kindOf(token: string): Token["kind"] {
  if (ONE_WORD.test(token) && !HEX_BYTE.test(token) && (isCodeWord(token) || isProseWord(token)))
    return "word";
  if (ERROR_CODE.test(token) || token.split(/[-_.+*]+/).every((part) => FRAGMENT.test(part)))
    return "fragment";
  return isIdentifier(token) ? "identifier" : "unknown";
}

/** A few words of programming, with a fragment or two, as in `get_user_id` or `index.d.ts`. */
function isIdentifier(token: string): boolean {
  const parts = token.match(PART_OF_IDENTIFIER) ?? [];
  const fragments = parts.filter((part) => FRAGMENT_OF_IDENTIFIER.test(part));
  if (parts.length > MAX_PARTS_OF_IDENTIFIER || fragments.length > 2 * (parts.length - fragments.length))
    return false;
  // Random letters fall into many short parts, one at each capital.
  const isChoppy = /[a-z\d][A-Z]|[A-Z]{2}[a-z]/.test(token) && parts.every((part) => part.length < 4);
  if (/^\d/.test(token) || (isChoppy && parts.length > 2)) return false;
  return parts.every((part) => FRAGMENT_OF_IDENTIFIER.test(part) || isCodeWord(part));
}
