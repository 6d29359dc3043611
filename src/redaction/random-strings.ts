import { isUtf8 } from "node:buffer";
import { allMatches, type Range, rangeOf, rangesOf, shift } from "./ranges.ts";

/**
 * For `a` to `z`, the letters that commonly follow it. These are half of all pairs, and 98% of the pairs in
 * the words of Node's type declarations and of some libraries' READMEs.
 */
const FOLLOWERS = `bcdfgiklmnprstuvwxyz abceijlorstuy acehiklorstuy abcdefgiloprsuvy abcdefghijlmnopqrstuvwxy
  aefilorstuy aeghilnorsu aeimortuy abcdefgklmnoprstvxz aeosu aeinsu abcdefiklopstuvy abcdeilmopsuy
  abcdefghiklmnoprstuvy abcdefgiklmnoprstuvwx adehiklmoprstuy lu abcdefgiklmnoprstuvwy acefhiklmnopqrstuwy
  acdefghilmoprstuwy abcdefgilmnprst aeio aehinors aceipt beilmnopst aeio`.split(/\s+/);

/** How much each pair of neighbours speaks for chance (positive) or for language (negative). */
const WEIGHTS = {
  commonPair: -1.5,
  rarePair: 2.5,
  innerCapital: 2,
  besideDigit: 2,
  symbol: 2.5,
  separator: -1,
};
/** The score from which a stretch counts as random. */
const RANDOM_SCORE = 12;
const MIN_LENGTH = 10;

/** What keys are made of. Brackets, commas and colons mostly belong to code. */
const CANDIDATE = /[\w!#$%&*+/?@^~.-]{8,}={0,2}/g;
const PIECE = /[A-Za-z0-9]+/g;
const WORD = /^(?:[A-Z]?[a-z]{3,}|[A-Z]{4,})$/;
const SYMBOL = /[!#$%&*+?@^~]/;
const MIXED_CASE = /[a-z]\d{0,4}[A-Z]|[A-Z][A-Z\d]{1,4}[a-z]/;
/** Hexadecimal has too few letters to score. Short commit ids and memory addresses are below this length. */
const HEX = /^(?:0x[\da-f]{17,}|(?!\d+e?$)[\da-f]{16,}|\d{24,}e?)$/i;
/** Numbers, times, parts of versions and the modes that `ls -l` shows. */
const NOTATION = /^(?:(?:0x|g)?[\da-f]+|\d+T\d+Z?|\d*(?:(?:dev|rc|post|cp|py|v|x)\d+)+|[dl]?[rwxst]{2,9})$/;
const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi;
/** These introduce a hash that names something, and opens nothing. */
const PUBLIC_HASH = /\bcommit [\da-f]{40}$|sha256:[\da-f]{64}$/;

/** Whatever looks generated, wherever it stands. Of `/tmp/x9Kq2ZvB7mWp/out.log`, only the middle does. */
export function findRandomStrings(text: string, words: readonly RegExpExecArray[]): Range[] {
  const found: Range[] = [];
  for (const match of words) {
    if (isPunctuatedPassword(match[0])) found.push(rangeOf(match));
    for (const { 0: candidate, index } of allMatches(CANDIDATE, match[0])) {
      const start = match.index + index;
      if (PUBLIC_HASH.test(text.slice(Math.max(0, start - 7), start + candidate.length))) continue;
      found.push(...shift(isBase64Text(candidate) ? [[0, candidate.length]] : randomParts(candidate), start));
    }
  }
  return found;
}

/** A password manager may use every sign, which leaves only short pieces between them. */
function isPunctuatedPassword(unbroken: string): boolean {
  if (unbroken.length < MIN_LENGTH || !/[^\w/.-]/.test(unbroken) || !MIXED_CASE.test(unbroken)) return false;
  const pieces = unbroken.match(PIECE) ?? [];
  if (pieces.some((piece) => piece.length > 4 && isWord(piece))) return false;
  const score = pieces.reduce((sum, piece) => sum + pieceScore(piece), 0);
  return (
    /[^\w/.-].*\w.*[^\w/.-].*\w/.test(unbroken.slice(0, 64)) && score >= Math.max(8, 0.4 * unbroken.length)
  );
}

/** Words divide a candidate into stretches, and each stretch is scored by its best run of pieces. */
function randomParts(candidate: string): Range[] {
  const found = rangesOf(UUID, candidate);
  const symbolWeight = MIXED_CASE.test(candidate) ? WEIGHTS.symbol : WEIGHTS.separator;
  let start = 0;
  let previousEnd = 0;
  let score = 0;
  let random = false;
  for (const { 0: piece, index } of allMatches(PIECE, candidate)) {
    const end = index + piece.length;
    const symbol = SYMBOL.test(candidate.slice(previousEnd, index));
    if (!symbol && isWord(piece)) {
      if (random) found.push([start, previousEnd]);
      [start, score, random] = [end + 1, 0, false];
    } else {
      score = Math.max(0, score + (symbol ? symbolWeight : WEIGHTS.separator)) + pieceScore(piece);
      random ||= score >= RANDOM_SCORE && end - start >= MIN_LENGTH;
    }
    previousEnd = end;
  }
  if (random) found.push([start, candidate.length - (candidate.endsWith(".") ? 1 : 0)]);
  return found;
}

function isWord(piece: string): boolean {
  return WORD.test(piece) && bestScore(piece) <= (piece.length > 5 ? WEIGHTS.rarePair : 0);
}

function pieceScore(piece: string): number {
  if (HEX.test(piece)) return RANDOM_SCORE;
  if (NOTATION.test(piece)) return 0;
  // A long name seldom has digits in several places.
  const scattered = piece.length >= 16 && /\d\D+\d+\D/.test(piece.slice(0, 64));
  if (scattered && piece.length >= 24 && !MIXED_CASE.test(piece)) return RANDOM_SCORE;
  return bestScore(piece) * (scattered ? 2 : 1);
}

/** The highest sum of weights over any run of neighbours, so that a prefix of words hides nothing. */
function bestScore(piece: string): number {
  let best = 0;
  let sum = 0;
  let previous = 0;
  for (let at = 1; at < piece.length; at++) {
    const current = weight(piece.charAt(at - 1), piece.charAt(at));
    // Chance makes a common pair half of the time, so only one that follows another counts.
    if (current >= 0 || previous < 0) sum = Math.max(0, sum + current);
    best = Math.max(best, sum);
    previous = current;
  }
  return best;
}

function weight(first: string, second: string): number {
  const isDigit = (character: string): boolean => character <= "9";
  if (isDigit(first) || isDigit(second)) return isDigit(first) === isDigit(second) ? 0 : WEIGHTS.besideDigit;
  if (first >= "a" && second < "a") return WEIGHTS.innerCapital;
  const followers = FOLLOWERS[(first.charCodeAt(0) | 32) - 97];
  return followers?.includes(second.toLowerCase()) ? WEIGHTS.commonPair : WEIGHTS.rarePair;
}

/** Kubernetes and HTTP encode short passwords, which are then too short to score. */
function isBase64Text(candidate: string): boolean {
  if (candidate.length % 4 !== 0 || !/^(?=.+[A-Z\d])(?=.*[a-z])[A-Za-z\d+/]+=*$/.test(candidate))
    return false;
  const bytes = Buffer.from(candidate, "base64");
  return isUtf8(bytes) && /^[\w !#$%&*+./:?@-]+\n?$/.test(bytes.toString());
}
