import type { SecretName } from "../secret-names.ts";

/** A secret's name where it stands. */
export interface Mention {
  readonly text: string;
  readonly name: SecretName;
  /** What precedes it on its line, as far as `CONTEXT` reaches. */
  readonly before: string;
  /** Only indentation, quotes, a comment's mark or the first parts of a dotted name precede it. */
  readonly opensLine: boolean;
}

export const CONTEXT = 80;

export function mentionOf(text: string, name: SecretName): Mention {
  const context = text.slice(Math.max(0, name.start - CONTEXT), name.start);
  const before = context.slice(context.lastIndexOf("\n") + 1);
  return { text, name, before, opensLine: /^[\s"'#/;>*-]*(?:[\w-]+\.)*$/.test(before) };
}

/** In `input("Password: ")`, the quote after the sign opens no value. */
export function closesString(before: string, text: string, at: number): boolean {
  return (
    /^["'](?:[)},;\]](?:[\s,;)"]|$)|\s|$)/.test(text.slice(at, at + 3)) && before.includes(text.charAt(at))
  );
}

/** A name that is asked for, or given as a flag or a form's field, has its value alone on the next line. */
export const ASKS_FOR_VALUE = /(?:\b(?:echo|printenv|cat|expect) ["'${]{0,3}[\w./]*|; name=")$/;
