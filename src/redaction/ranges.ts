/** A half-open range of a text. */
export type Range = readonly [start: number, end: number];

/** Every match of a global pattern that cannot match nothing. `matchAll` would copy the pattern each time. */
export function allMatches(pattern: RegExp, text: string): RegExpExecArray[] {
  const found: RegExpExecArray[] = [];
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) found.push(match);
  return found;
}

/** The match of a sticky pattern at `index`, or the next match of a global one from there. */
export function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** Where the last group that took part stands, if the pattern has the `d` flag, or else the whole match. */
export function rangeOf(match: RegExpExecArray): Range {
  return match.indices?.findLast((range) => range !== undefined) ?? [match.index, endOf(match)];
}

export function endOf(match: RegExpExecArray): number {
  return match.index + match[0].length;
}

export function rangesOf(pattern: RegExp, text: string): Range[] {
  return allMatches(pattern, text).map(rangeOf);
}

export function shift(ranges: readonly Range[], by: number): Range[] {
  return ranges.map(([start, end]) => [start + by, end + by]);
}

export function lineStart(text: string, index: number): number {
  return index <= 0 ? 0 : text.lastIndexOf("\n", index - 1) + 1;
}

export function lineEnd(text: string, index: number): number {
  const end = text.indexOf("\n", index);
  return end === -1 ? text.length : end;
}
