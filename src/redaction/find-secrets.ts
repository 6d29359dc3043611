import { findCredentialFileContents } from "./credential-files.ts";
import { findCredentialShapes, showsVariables } from "./credential-shapes.ts";
import type { FindSecrets } from "./excerpt.ts";
import { mayNameSecret } from "./hints.ts";
import { findKnownForms, findPrivateKeys } from "./known-forms.ts";
import { governingLines } from "./lines-above.ts";
import { findNamedValues } from "./named-values/find-named-values.ts";
import { findPasswordArguments } from "./password-arguments.ts";
import { findPasswordLikeWords } from "./password-like-words.ts";
import { decode, lastLineStart, stripLineMarks, withAsciiPunctuation } from "./plain-text.ts";
import { findRandomStrings } from "./random-strings.ts";
import { lineEnd, type Range, shift } from "./ranges.ts";
import { unusualWords } from "./unusual-words.ts";

/** Shorter keys are placeholders, and masking them would shred ordinary words. */
const MIN_KEY_LENGTH = 6;
/** How far beyond a range a private key or a `.env` file that touches it is followed. */
const MARGIN = 4096;
/** How far a long line is followed, before a range and after it. */
const LINE_REACH = { before: 2048, after: 400 };
/** A secret's name may stand some lines above it, or just below. Further up, only `governingLines` count. */
const CONTEXT = { before: 400, after: 60 };
/** A command may begin on the lines above. */
const CONTINUED_COMMAND = 60;

/** Such as a tool's name, or `ok`. */
const PLAIN_WORD = /^[A-Za-z][a-z_]{0,10}$/;

/** Finds the contents of credentials files, random strings, values near a secret's name, and `knownSecrets`. */
export function createFindSecrets(knownSecrets: () => readonly (string | undefined)[]): FindSecrets {
  return (text, range) => {
    const [start, end] = range;
    const found = PLAIN_WORD.test(text) ? [] : findUnknownSecrets(text, range);
    const keys = knownSecrets().flatMap(spellings);
    if (keys.length === 0) return found;
    // Colour codes and escapes can make a key longer than it is.
    const reach = 2 * Math.max(...keys.map(({ length }) => length));
    return [...found, ...search(text, [start - reach, end + reach], (part) => findKeys(keys, part))];
  };
}

function findUnknownSecrets(text: string, [start, end]: Range): Range[] {
  const ownLines = widen(text, [start - CONTINUED_COMMAND, end]);
  const context = widen(text, [start - CONTEXT.before, ownLines[1] + CONTEXT.after]);
  const above = governingLines(text, context[0]);
  const surroundings: Range = [start - MARGIN, end + MARGIN];
  return [
    ...search(text, ownLines, findByLook),
    ...search(text, context, (part) => shift(findByName(above + part), -above.length)),
    ...search(text, surroundings, findPrivateKeys),
    ...(showsVariables(text.slice(...ownLines)) ? search(text, surroundings, findByShape) : []),
  ];
}

/** What `find` finds in one part of `text`, as ranges of the whole. */
function search(text: string, [from, to]: Range, find: (part: string) => Range[]): Range[] {
  return shift(find(text.slice(Math.max(0, from), to)), Math.max(0, from));
}

/** `range`, grown to whole lines. */
function widen(text: string, [start, end]: Range): Range {
  const offset = Math.max(0, start - LINE_REACH.before);
  const window = text.slice(offset, end + LINE_REACH.after);
  return [
    offset + lastLineStart(window.slice(0, Math.max(0, start - offset))),
    offset + lineEnd(window, end - offset),
  ];
}

function findByLook(lines: string): Range[] {
  const { text, toSource } = decode(lines);
  const words = unusualWords(text);
  return toSource([
    ...findRandomStrings(text, words),
    ...findPasswordLikeWords(words),
    ...findKnownForms(text),
    ...findPasswordArguments(text),
  ]);
}

function findByName(lines: string): Range[] {
  const decoded = decode(lines);
  if (!mayNameSecret(decoded.text)) return [];
  // File names are looked for with the marks in place, since grep's marks are those names.
  const inFiles = findCredentialFileContents(decoded.text);
  const unmarked = stripLineMarks(decoded.text);
  const named = findNamedValues(withAsciiPunctuation(unmarked.text));
  const shaped = named.length > 0 ? findCredentialShapes(unmarked.text) : [];
  return decoded.toSource([...inFiles, ...unmarked.toSource([...named, ...shaped])]);
}

function findByShape(lines: string): Range[] {
  const decoded = decode(lines);
  const unmarked = stripLineMarks(decoded.text);
  return decoded.toSource(unmarked.toSource(findCredentialShapes(unmarked.text)));
}

/** A key as it is, and as it stands in JSON. */
function spellings(key: string | undefined): string[] {
  if (!key || key.length < MIN_KEY_LENGTH) return [];
  return /["\\]/.test(key) ? [key, JSON.stringify(key).slice(1, -1)] : [key];
}

function findKeys(keys: readonly string[], text: string): Range[] {
  const keysIn = (part: string): Range[] => keys.flatMap((key) => occurrences(key, part));
  const decoded = decode(text);
  return decoded.text === text ? keysIn(text) : [...keysIn(text), ...decoded.toSource(keysIn(decoded.text))];
}

function occurrences(key: string, text: string): Range[] {
  const found: Range[] = [];
  for (let at = text.indexOf(key); at !== -1; at = text.indexOf(key, at + 1))
    found.push([at, at + key.length]);
  return found;
}
