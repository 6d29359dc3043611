import { endOf, matchAt, type Range } from "../ranges.ts";
import { BLOCK_SCALAR, columnOf, indentedBlock, isCodeAt, literalsAt, valueAt } from "../values.ts";
import { CONTEXT, type Mention } from "./mention.ts";

const VALUE_FIELD = String.raw`(?:(?<![\w/-])(?:(?:parameter|secret|string|default)_?)?(?:value|default|string|content)["']?(?: {0,16}(?:=>|[:=])|>| (?=["']))|--(?:value|body|secret-string|data) ) *`;
/** The search stops where the next entry is named. */
const FIELD_AFTER = new RegExp(
  String.raw`(?:(?!(?<!\/)\b(?:name|key|variable)["']?(?: ?[:=>]| ")|\n\}|\/>)[\s\S]){0,240}?${VALUE_FIELD}`,
  "iy",
);
const FIELD_BEFORE = new RegExp(String.raw`${VALUE_FIELD}(?=\S[^\n]*(?:\n[^\n-]*)?$)`, "i");
const NAMES_AN_ENTRY =
  /(?:name|key|id|type|variable|output|env|set|for|argument|option)["']?(?: *[:=>(] *| )["']?[\w./:-]*$/i;

/** One field holds the name and another the value: Kubernetes, Terraform, XML attributes, cloud parameters. */
export function inNeighbouringField({ text, name, before }: Mention): Range[] {
  const isKey = /^["']?\s?[:=]/.test(text.slice(name.end, name.end + 3));
  if (!isKey && !NAMES_AN_ENTRY.test(before) && !before.endsWith("<")) return [];
  const after = matchAt(FIELD_AFTER, text, name.end);
  if (after && text[endOf(after)] !== "\n") {
    const at = endOf(after);
    if (matchAt(BLOCK_SCALAR, text, at))
      return [indentedBlock(text, at, columnOf(text, at) - "value: ".length)];
    return isCodeAt(text, at)
      ? literalsAt(text, at)
      : valueAt(text, at, /[:>] ?$/.test(after[0]) ? "line" : "word");
  }
  const start = Math.max(0, name.start - 2 * CONTEXT);
  const earlier = isKey ? null : FIELD_BEFORE.exec(text.slice(start, name.start));
  return earlier ? valueAt(text, start + endOf(earlier), "word") : [];
}
