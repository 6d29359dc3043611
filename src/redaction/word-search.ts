import { matchAt } from "./ranges.ts";

/** Where each of the words begins, or the first `most` of them. */
export type WordSearch = (text: string, most?: number) => number[];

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
  return (text, most = Number.POSITIVE_INFINITY) => {
    const found: number[] = [];
    // Bytes are read faster than a slice of a string. The space lets a word of two characters end the text.
    const bytes = Buffer.from(`${text} `, "latin1");
    let hash = 0;
    for (let at = 0; at < bytes.length; at++) {
      hash = roll(hash, bytes[at] ?? 0);
      if (mayOpenWord[hash] === 0 || at < 2 || !matchAt(pattern, text, at - 2)) continue;
      if (found.push(at - 2) >= most) break;
    }
    return found;
  };
}

/** The low five bits of each of the last three characters. Those are the same in both cases of a letter. */
function roll(hash: number, code: number): number {
  return ((hash << 5) | (code & 31)) & 0x7fff;
}
