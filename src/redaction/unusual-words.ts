import { endOf, matchAt } from "./ranges.ts";

/** Most words have none of these, and need no closer look. Apart, the searches can skip ahead. */
const SIGNS: readonly RegExp[] = [
  /\d(?:[A-Za-z]|(?<=[A-Za-z][!@#$%&*]?\d)|\d{11})/g,
  /[A-Z][a-z]{0,2}[A-Z]/g,
  // Spelled out, twelve letters are found three times as fast as by `{12}`.
  new RegExp("[a-z]".repeat(12), "g"),
];
const BOUNDARY = /[\s"'`]/;
const UNBROKEN = /[^\s"'`]*/y;
const MIN_LENGTH = 6;

/** The stretches between spaces and quotes that mix letters with digits, mix cases, or are very long. */
export function unusualWords(text: string): RegExpExecArray[] {
  const words = new Map<number, RegExpExecArray>();
  for (const sign of SIGNS) {
    for (let hit = matchAt(sign, text, 0); hit; ) {
      let start = hit.index;
      while (start > 0 && !BOUNDARY.test(text.charAt(start - 1))) start--;
      const word = matchAt(UNBROKEN, text, start) ?? hit;
      if (word[0].length >= MIN_LENGTH) words.set(start, word);
      hit = matchAt(sign, text, endOf(word));
    }
  }
  return [...words.values()];
}
