/** The `[start, end)` ranges of `text` that hold secrets, in any order. They may overlap. */
export type FindSecrets = (text: string) => readonly (readonly [number, number])[];

/** How far beyond a cut to look, so that a secret which straddles it is still recognised. */
const MARGIN = 4096;

/**
 * The head and tail of `text`, about `limit` characters in all, with secrets masked. Secrets are found
 * before the cut is made, and the work does not grow with the part that is left out.
 */
export function excerpt(text: string, limit: number, findSecrets: FindSecrets): string {
  const half = limit >> 1;
  const whole = text.length <= limit + 2 * MARGIN ? findSecrets(text) : undefined;
  const part = (start: number, end: number): string => {
    if (whole) return masked(text, start, end, whole);
    const offset = Math.max(0, start - MARGIN);
    return masked(text.slice(offset, end + MARGIN), start - offset, end - offset);
  };
  const masked = (window: string, start: number, end: number, secrets = findSecrets(window)): string => {
    let result = "";
    let at = start;
    for (const [from, to] of secrets.toSorted((a, b) => a[0] - b[0])) {
      if (to <= at || from >= end) continue;
      if (from >= at || result === "") result += `${window.slice(at, from)}[redacted]`;
      at = to;
    }
    return result + window.slice(at, end);
  };

  const kept =
    text.length <= limit
      ? part(0, text.length)
      : `${part(0, boundary(text, half))} […] ${part(boundary(text, text.length - half), text.length)}`;
  // A copy through UTF-8 mends lone surrogates, and lets go of the large string that slices point into.
  return Buffer.from(kept).toString();
}

/** `index`, moved back if it would split a surrogate pair. */
function boundary(text: string, index: number): number {
  return (text.codePointAt(index - 1) ?? 0) > 0xffff ? index - 1 : index;
}
