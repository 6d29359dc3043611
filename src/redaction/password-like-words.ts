import { allMatches, endOf, type Range, rangeOf, shift } from "./ranges.ts";

/** `Summer24!`, `Admin@123` and `Blue#Tiger7`. */
const WITH_SYMBOL =
  /^(?:[A-Za-z][A-Za-z_-]+[a-z]{2}\d+[!@#$%&][!@#$%&*]*\d*|(?:[A-Z][a-z]+)+[!@$&*]\d{2,}[!@#$%&*]*|(?:[A-Z][a-z]+[!#$%&*]?){2,}(?<=[!#$%&*].*)\d+!?)$/;
/** `admin123`, `Winter2024`, and the proverbial `hunter2`. */
const WITH_NUMBER =
  /^(?:[A-Za-z][a-z]{3,}123(?:4|45|456)?|(?:[A-Z][a-z]{3,}){1,3}(?:19[5-9]|20[0-3])\d|hunter2)$/;
/** `P@ssw0rd` and `s3cr3t`: two letters are replaced by signs that look like them. */
const WITH_LOOKALIKES = /^[A-Za-z][a-z]*[@$0134][a-z]+[@$0134][a-z]+(?:[@$0134][a-z]*)*[\d!#&*]*$/;
const MIN_LENGTH = 6;
const MAX_LENGTH = 32;

/** A part of a path or of a dotted name is not taken apart, and a full stop is left out. */
const CANDIDATE = /[\w!@#$%&*/\\-]+(?:\.+[\w!@#$%&*/\\-]+)*/g;

/** Of `words`, the parts that are made as people make passwords. */
export function findPasswordLikeWords(words: readonly RegExpExecArray[]): Range[] {
  return words.flatMap(({ 0: word, index }) => {
    const parts = allMatches(CANDIDATE, word).filter(
      (part) => isPasswordLike(part[0]) && word[endOf(part)] !== "(",
    );
    return shift(parts.map(rangeOf), index);
  });
}

function isPasswordLike(word: string): boolean {
  if (word.length < MIN_LENGTH || word.length > MAX_LENGTH || !/\d/.test(word)) return false;
  // A short commit id has digits among its letters too.
  if (/^[\da-f]+$/.test(word)) return false;
  return [WITH_SYMBOL, WITH_NUMBER, WITH_LOOKALIKES].some((pattern) => pattern.test(word));
}
