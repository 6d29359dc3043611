import { endOf, matchAt } from "./ranges.ts";

/** Most words have none of these, and need no closer look. */
const UNUSUAL =
  /\d(?:[A-Za-z]|(?<=[A-Za-z][!@#$%&*]?\d)|\d{11})|[A-Z][a-z]{0,2}[A-Z]|[a-z](?<![a-z]{2})[a-z]{11}/g;
const BOUNDARY = /[\s"'`]/;
const UNBROKEN = /[^\s"'`]*/y;
const MIN_LENGTH = 6;

/** The stretches between spaces and quotes that mix letters with digits, mix cases, or are very long. */
export function unusualWords(text: string): RegExpExecArray[] {
  const words: RegExpExecArray[] = [];
  for (let hit = matchAt(UNUSUAL, text, 0); hit; ) {
    let start = hit.index;
    while (start > 0 && !BOUNDARY.test(text.charAt(start - 1))) start--;
    const word = matchAt(UNBROKEN, text, start) ?? hit;
    if (word[0].length >= MIN_LENGTH) words.push(word);
    hit = matchAt(UNUSUAL, text, endOf(word));
  }
  return words;
}
