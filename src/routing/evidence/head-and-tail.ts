const KEPT_CHARS = 3000;

/** Both ends of a long text, with `gap` between them. It bounds the time of a search. */
export function headAndTail(text: string, gap = "\n"): string {
  return text.length > 2 * KEPT_CHARS ? text.slice(0, KEPT_CHARS) + gap + text.slice(-KEPT_CHARS) : text;
}
