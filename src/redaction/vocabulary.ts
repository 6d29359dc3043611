import { readFileSync } from "node:fs";

/** The words of programming. Identifiers may be made of these. */
export const isCodeWord = wordList("code.txt");
/** Common English, German, Spanish, French and Portuguese words, which may only stand alone. */
export const isProseWord = wordList("prose.txt");

/** In lower case and without accents, which people often leave out. The lists are spelled so. */
export function plainSpelling(word: string): string {
  const lower = word.toLowerCase();
  if (/^\w*$/.test(lower)) return lower;
  return lower.normalize("NFD").replace(/\p{M}/gu, "").replaceAll("ß", "ss").replaceAll("œ", "oe");
}

/** Reads its file at first use. A listed word may take a plural's "s". */
function wordList(name: string): (word: string) => boolean {
  let lines: string | undefined;
  return (word) => {
    lines ??= readFileSync(new URL(`../../vocabulary/${name}`, import.meta.url), "latin1");
    const plain = plainSpelling(word);
    return hasLine(lines, plain) || (/...s$/.test(plain) && hasLine(lines, plain.slice(0, -1)));
  };
}

/** A binary search of sorted lines. A `Set` of them would take several times the memory, and long to build. */
function hasLine(lines: string, wanted: string): boolean {
  let low = 0;
  let high = lines.length;
  while (low < high) {
    const start = lines.lastIndexOf("\n", ((low + high) >> 1) - 1) + 1;
    const end = lines.indexOf("\n", start);
    const line = lines.slice(start, end);
    if (line === wanted) return true;
    if (line < wanted) low = end + 1;
    else high = start;
  }
  return false;
}
