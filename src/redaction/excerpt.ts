import type { Redactor } from "../routing/evidence/gather-evidence.ts";

/** From an index up to, but not including, another. */
export type Range = readonly [start: number, end: number];

/** The parts of a text that are to be masked, in any order. They may overlap. */
export type FindMasked = (text: string) => readonly Range[];

const MASK = "[redacted]";
/** How far beyond a cut the text is read, since a secret's name or the rest of a list may stand there. */
const MARGIN = 300;

/** Only shortens, for a classifier that runs in this process. */
export const UNMASKED: Redactor = {
  excerpt: (text, limit) => ends(text, limit, (...range) => text.slice(...range)),
};

/**
 * The head and tail of `text`, masked. The work does not grow with the part that is left out. `simplify` is
 * applied to what is searched and shown.
 */
export function maskedExcerpt(
  text: string,
  limit: number,
  find: FindMasked,
  simplify = (part: string): string => part,
): string {
  const masked = ends(text, limit, (start, end) => {
    const before = simplify(text.slice(Math.max(0, start - MARGIN), start));
    const part = simplify(text.slice(start, end));
    const found = find(before + part + simplify(text.slice(end, end + MARGIN)));
    return mask(
      part,
      found.map(([from, to]) => [from - before.length, to - before.length]),
    );
  });
  // A mark may be longer than the word that it stands for.
  return UNMASKED.excerpt(masked, limit);
}

function ends(text: string, limit: number, part: (...range: Range) => string): string {
  const half = limit >> 1;
  const kept =
    text.length <= limit
      ? part(0, text.length)
      : `${part(0, boundary(text, half))} […] ${part(boundary(text, text.length - half), text.length)}`;
  // A copy through UTF-8 replaces lone surrogates, and lets go of the large string that slices point into.
  return Buffer.from(kept).toString();
}

/** `index`, moved back if it would split a surrogate pair. */
function boundary(text: string, index: number): number {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
}

/** Ranges with no word between them share one mark. */
function mask(text: string, ranges: readonly Range[]): string {
  let result = "";
  let at = 0;
  for (const [from, to] of ranges.toSorted((a, b) => a[0] - b[0])) {
    if (to <= at || from >= text.length) continue;
    const between = text.slice(at, Math.max(at, from));
    if (at === 0 || /[\p{L}\p{N}]/u.test(between)) result += between + MASK;
    at = to;
  }
  return result + text.slice(at);
}
