import type { Range } from "./ranges.ts";

export const MASK = "[redacted]";

/** The secrets that touch `range`, in any order. It looks beyond the range, since one may straddle its edge. */
export type FindSecrets = (text: string, range: Range) => readonly Range[];

/**
 * The head and tail of `text`, about `limit` characters in all, with secrets masked. Secrets are found
 * before the cut is made, and the work does not grow with the part that is left out.
 */
export function excerpt(text: string, limit: number, findSecrets: FindSecrets): string {
  const part = (...range: Range): string => masked(text, range, findSecrets(text, range));
  const half = limit >> 1;
  const kept =
    text.length <= limit
      ? part(0, text.length)
      : `${part(0, boundary(text, half))} […] ${part(boundary(text, text.length - half), text.length)}`;
  // A copy through UTF-8 replaces lone surrogates, and lets go of the large string that slices point into.
  return Buffer.from(kept).toString();
}

function masked(text: string, [start, end]: Range, secrets: readonly Range[]): string {
  let result = "";
  let at = start;
  for (const [from, to] of secrets.toSorted((a, b) => a[0] - b[0])) {
    if (to <= at || from >= end || from >= to) continue;
    if (from > at || result === "") result += text.slice(at, from) + MASK;
    at = to;
  }
  return result + text.slice(at, end);
}

/** `index`, moved back if it would split a surrogate pair. */
function boundary(text: string, index: number): number {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
}
