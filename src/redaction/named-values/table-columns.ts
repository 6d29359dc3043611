import { allMatches, endOf, lineEnd, lineStart, matchAt, type Range, rangeOf, shift } from "../ranges.ts";
import type { SecretName } from "../secret-names.ts";
import { isPlaceholder } from "../values.ts";

/** What stands around a heading, and the cells of such a table: ruled, with tabs, CSV, or aligned by spaces. */
const TABLES: readonly [divider: RegExp, cell: RegExp][] = [
  [/[|│] *\0|\0 *[|│]/, /[^|│]+/g],
  [/\t\0|\0\t/, /[^\t]+/g],
  [/[,;]"?\0|\0"?[,;]\S/, /"[^"]*"|[^,;]+/g],
  [/\S {2,}\0|\0 {2,}\S/, /\S+(?: \S+)*/g],
];
const MAX_HEADER_CHARS = 300;
const MAX_ROW_CHARS = 2000;
const MAX_ROWS = 100;
const SQL_VALUES = /[\w\s,"`]{0,200}\)\s*VALUES\s*(\([^;]{0,1000})/diy;

/** The cells under a heading that names a secret, or its values in an SQL `INSERT`. */
export function columnBelow(text: string, name: SecretName, before: string): Range[] {
  const insert = matchAt(SQL_VALUES, text, name.end);
  if (insert) return insertedValues(text, rangeOf(insert), before);

  const around = `${before}\0${text.slice(name.end, name.end + 24).split("\n")[0]}`;
  const cell = TABLES.find(([divider]) => divider.test(around))?.[1];
  if (!cell) return [];
  const offset = Math.max(0, name.start - MAX_HEADER_CHARS);
  const near = text.slice(offset, name.end + MAX_HEADER_CHARS);
  const start = offset + lineStart(near, name.start - offset);
  let end = offset + lineEnd(near, name.end - offset);
  if (end - start > MAX_HEADER_CHARS) return [];
  const cellsIn = (from: number, to: number): Range[] =>
    shift(
      allMatches(cell, text.slice(from, to))
        .filter(([each]) => each.trim() !== "")
        .map(rangeOf),
      from,
    );
  const headings = cellsIn(start, end);
  const column = headings.findIndex(([, to]) => to >= name.end);
  const [, value] = headings;
  // `| password | hunter2 |` is a row of a table of names and values.
  const found: Range[] =
    column === 0 && value && /[|│]/.test(around) && (headings.length === 2 || name.text.includes("_"))
      ? [value]
      : [];
  if (headings.some((heading) => /[=(){}]/.test(text.slice(...heading)))) return found;

  for (let row = 0; row < MAX_ROWS && end < text.length; row++) {
    const from = end + 1;
    end = lineEnd(text, from);
    if (end - from > MAX_ROW_CHARS) break;
    if (row === 0 && !/\w/.test(text.slice(from, end))) continue;
    const cells = cellsIn(from, end);
    const secret = cells[column];
    if (!secret || cells.length !== headings.length || cells.length < 2) break;
    const contents = text.slice(...secret).trim();
    if (!isPlaceholder(contents)) found.push(secret);
    // That cell is searched as a heading in its turn, so going on would search the same rows again and again.
    if (contents.endsWith(name.text)) break;
  }
  return found;
}

function insertedValues(text: string, [start, end]: Range, before: string): Range[] {
  const column = before.slice(before.lastIndexOf("(")).split(",").length - 1;
  return allMatches(/\((?:'[^']*'|[^()']|\([^()]*\))*\)/g, text.slice(start, end)).flatMap((row) => {
    const cell = allMatches(/'[^']*'|[^\s,']+/g, row[0].slice(1, -1))[column];
    return cell ? shift([[cell.index, endOf(cell)]], start + row.index + 1) : [];
  });
}
