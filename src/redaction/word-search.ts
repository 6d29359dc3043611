import { matchAt } from "./ranges.ts";

/** Where the first word at or after `from` begins, or -1. */
export type WordSearch = (text: string, from?: number) => number;

/**
 * Finds any of many words, in either case. A regular expression would try each word at every character, which
 * takes three times as long, so a table of the words' first three characters says where it is worth trying.
 * A word is a pattern that opens with three literal characters, or is two of them.
 */
export function createWordSearch(words: readonly string[]): WordSearch {
  const pattern = new RegExp(words.join("|"), "iy");
  const mayOpenWord = new Uint8Array(1 << 15);
  for (const word of words) {
    const opening = [...word.replaceAll("\\", "").slice(0, 3)].map((each) => each.charCodeAt(0));
    const hash = opening.reduce(roll, 0);
    if (opening.length === 3) mayOpenWord[hash] = 1;
    else mayOpenWord.fill(1, roll(hash, 0), roll(hash, 31) + 1);
  }
  return (text, from = 0) => {
    let hash = 0;
    for (let at = from; at < text.length; at++) {
      hash = roll(hash, text.charCodeAt(at));
      if (mayOpenWord[hash] === 1 && at - 2 >= from && matchAt(pattern, text, at - 2)) return at - 2;
    }
    // A word of two characters may end the text.
    const last = text.length - 2;
    return last >= from && matchAt(pattern, text, last) ? last : -1;
  };
}

/** The low five bits of each of the last three characters. Those are the same in both cases of a letter. */
function roll(hash: number, code: number): number {
  return ((hash << 5) | (code & 31)) & 0x7fff;
}
