import type { Redactor } from "../routing/evidence/gather-evidence.ts";
import { maskedExcerpt, type Range } from "./excerpt.ts";
import { findNamedValues } from "./named-values.ts";
import { findNotAllowed } from "./not-allowed.ts";

type KnownKeys = () => readonly (string | undefined)[];

/** Shorter keys are placeholders, and masking them would shred ordinary words. */
const MIN_KEY_LENGTH = 6;

/** A terminal's colour code, raw or escaped, or an escape at any depth of JSON in JSON. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours begin with the escape character.
const ENCODED = /(?:\x1b|\\{1,8}u001b)\[[\d;?]{0,32}[a-zA-Z]|\\{1,8}(?:([nrt"])|u([\da-fA-F]{4}))/g;
const ESCAPED: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", '"': '"' };
/** A rule or an underline. */
const REPEATED_SYMBOL = /([^\p{L}\p{N}\s])\1{3,}/gu;

/** For text that leaves the machine: it keeps only what is allowed. */
export function createRedactor(knownKeys: KnownKeys = () => []): Redactor {
  const find = (text: string): Range[] => [
    ...findKeys(
      text,
      knownKeys().map((key = "") => plainText(key)),
    ),
    ...findNamedValues(text),
    ...findNotAllowed(text),
  ];
  return { excerpt: (text, limit) => maskedExcerpt(text, limit, find, plainText) };
}

/** For the user's own terminal, where names and paths must stay readable: it masks only evident secrets. */
export function createTerminalRedactor(knownKeys: KnownKeys): Redactor {
  const find = (text: string): Range[] => [...findKeys(text, knownKeys()), ...findNamedValues(text)];
  return { excerpt: (text, limit) => maskedExcerpt(text, limit, find) };
}

function plainText(text: string): string {
  return text
    .replace(ENCODED, (_, letter = "", code?: string) =>
      code ? String.fromCharCode(Number.parseInt(code, 16)) : (ESCAPED[letter] ?? ""),
    )
    .replace(REPEATED_SYMBOL, "$1$1$1");
}

function findKeys(text: string, keys: ReturnType<KnownKeys>): Range[] {
  const found: Range[] = [];
  for (const key of keys) {
    if (!key || key.length < MIN_KEY_LENGTH) continue;
    for (let at = text.indexOf(key); at !== -1; at = text.indexOf(key, at + 1))
      found.push([at, at + key.length]);
  }
  return found;
}
