import { endOf, matchAt, type Range, rangeOf } from "../ranges.ts";
import { CONTEXT, type Mention } from "./mention.ts";

const ELEMENT = /(?: [^<>\n]{0,80})?>\s*(?:<!\[CDATA\[)?([^<\s][^<]{0,500}?)(?:\]\]>|<\/)/dy;
/** The next cell of a table's row, or the definition of a term. */
const NEXT_CELL = /:?<\/(?:t[dh]|dt)>\s*<[td]d(?=[ >])/y;

/** `<password>…</password>`, `<entry key="password">…</entry>` and `<td>Password</td><td>…</td>`. */
export function inMarkup({ text, name, before }: Mention): Range[] | undefined {
  if (/<(?:\w+:)?$/.test(before)) {
    const element = matchAt(ELEMENT, text, name.end);
    // Without its closing tag it is a placeholder, as in `--token <TOKEN>`.
    const closing = element ? text.slice(endOf(element), endOf(element) + CONTEXT) : "/";
    return element && (closing.includes(name.text) || closing.trim() === "") ? [rangeOf(element)] : [];
  }
  const tag = matchAt(/(?:name|key)=["'][\w.-]*$/.test(before) ? /["']/y : NEXT_CELL, text, name.end);
  const named = tag && matchAt(ELEMENT, text, endOf(tag));
  return named ? [rangeOf(named)] : undefined;
}
