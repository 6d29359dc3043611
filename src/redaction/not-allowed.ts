import type { Range } from "./excerpt.ts";
import { namesPassword } from "./named-values.ts";
import { type Token, tokensIn } from "./tokens.ts";

/** Enough for a place in a file, or for a short list in a failed assertion. */
const MAX_FRAGMENT_CHARS = 10;
/** A wallet's phrase has at least twelve words. */
const MAX_LISTED_WORDS = 10;
const WORDS_NEAR_PASSWORD = 8;

/** Sentences have such words, or shorter or longer ones than a listed word. A wallet's phrase has none. */
const JOINING_WORD =
  /^(?:the|and|for|with|not|are|was|but|from|has|its|been|were|does|could|should|would|might|these|those|them|their|your|our|both|each|than|after|while|which|whether|how|why|der|die|das|den|und|ist|mit|ein|que|los|las|por|para|con|una|les|des|une|pour|dans|est|com|uma)$/i;
const LISTED_WORD = /^(?:\p{Script=Latin}\p{M}?){3,9}$/u;
/** What stands between the words of a list, as against those of code or of a log. */
const LIST_GAP = /^[\s,;"'`*+-]*$|^\W{0,24}\d+\W{1,8}$/;

/** A key may also be drawn, as in a QR code. */
const SYMBOLS = /[^\p{L}\p{N}\s](?:\s{0,8}[^\p{L}\p{N}\s]){23,}/gu;

/** All but the words that are known to be harmless, and those too where they may spell a secret. */
export function findNotAllowed(text: string): Range[] {
  const tokens = tokensIn(text);
  const groups = [
    ...unknownWords(text, tokens),
    ...runsOfFragments(text, tokens),
    ...listsOfWords(text, tokens),
    ...nearPassword(tokens),
  ];
  const drawings = Array.from(
    text.matchAll(SYMBOLS),
    ({ 0: all, index }): Range => [index, index + all.length],
  );
  return [...groups.map(span), ...drawings];
}

/** Parts of a key are short words by chance, so those go too if they touch an unknown word or stand between two. */
function unknownWords(text: string, tokens: readonly Token[]): Token[][] {
  const isShort = (token: Token): boolean =>
    isUnknown(token) || token.kind === "fragment" || token.text.length < 3;
  const touching = runs(tokens, (a, b) => isShort(a) && isShort(b) && touch(text, a, b));
  const between = tokens.filter(
    ({ text: word }, index) =>
      isUnknown(tokens[index - 1]) &&
      isUnknown(tokens[index + 1]) &&
      /^.{3,4}$/.test(word) &&
      !JOINING_WORD.test(word),
  );
  return [...touching.filter((run) => run.some(isUnknown)), ...between.map((token) => [token])];
}

/** Bytes in any notation. Only a new word ends such a run, so the `chr` of `chr(102) + chr(74)` does not. */
function runsOfFragments(text: string, tokens: readonly Token[]): Token[][] {
  const found: Token[][] = [[]];
  let lastWord = "";
  for (const token of tokens) {
    if (token.kind === "fragment" || (isUnknown(token) && /\d/.test(token.text))) found.at(-1)?.push(token);
    else if (!isUnknown(token) && token.text.length > 2 && token.text !== lastWord) {
      lastWord = token.text;
      found.push([]);
    }
  }
  // Symbols that join fragments may be part of the key, so they count.
  const chars = (run: readonly Token[]): number =>
    runs(run, (a, b) => touch(text, a, b))
      .map(span)
      .reduce((sum, [start, end]) => sum + end - start, 0);
  return found.filter((run) => chars(run) > MAX_FRAGMENT_CHARS);
}

/** Many words in a row that make no sentence. They may be numbered. */
function listsOfWords(text: string, tokens: readonly Token[]): Token[][] {
  const isListed = (token: Token): boolean => LISTED_WORD.test(token.text) && !JOINING_WORD.test(token.text);
  return runs(
    tokens.filter((token) => !/^\d+$/.test(token.text)),
    (a, b) => isListed(a) && isListed(b) && LIST_GAP.test(text.slice(a.end, b.start)),
  ).filter((run) => run.length > MAX_LISTED_WORDS);
}

/** Talk of a password may give it in any wording, so the next few words must be plain ones. */
function nearPassword(tokens: readonly Token[]): Token[][] {
  return tokens
    .flatMap(({ text }, at) =>
      namesPassword(text) ? tokens.slice(at + 1, at + 1 + WORDS_NEAR_PASSWORD) : [],
    )
    .filter(({ kind, text }) => kind === "identifier" || /\d{4}/.test(text))
    .map((token) => [token]);
}

function isUnknown(token: Token | undefined): boolean {
  return token?.kind === "unknown";
}

function touch(text: string, a: Token, b: Token): boolean {
  return !/\s/.test(text.slice(a.end, b.start));
}

function runs(tokens: readonly Token[], continues: (last: Token, next: Token) => boolean): Token[][] {
  const found: Token[][] = [];
  for (const token of tokens) {
    const run = found.at(-1) ?? [];
    const last = run.at(-1);
    if (last && continues(last, token)) run.push(token);
    else found.push([token]);
  }
  return found;
}

function span(run: readonly Token[]): Range {
  return [run[0]?.start ?? 0, run.at(-1)?.end ?? 0];
}
