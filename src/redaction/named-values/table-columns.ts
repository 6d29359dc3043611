import { allMatches, lineEnd, lineStart, matchAt, type Range, rangeOf, shift } from "../ranges.ts";
import { isPlaceholder } from "../values.ts";
import type { Mention } from "./mention.ts";

/**
 * What stands around a heading, for which `\0` stands in, and the cells of such a table: ruled, with tabs, CSV,
 * or aligned by spaces. An empty cell matches too, so that those after it keep their columns.
 */
const TABLES: readonly [divider: RegExp, cell: RegExp][] = [
  [/[|│] *\0|\0 *[|│]/, /(?<=^|[|│])[^|│]*/g],
  [/\t\0|\0\t/, /(?<=^|\t)[^\t]*/g],
  [/[,;]"?\0|\0"?[,;]\S/, /(?<=^|[,;])(?:(?:"[^"]*")+|[^,;]*)/g],
  [/\S {2,}\0|\0 {2,}\S/, /\S+(?: \S+)*/g],
];
const MAX_HEADER_CHARS = 300;
const MAX_ROW_CHARS = 2000;
const SQL_VALUES = /[\w\s,"`]{0,200}\)\s*VALUES\s*(\([^;]*)/diy;
const SQL_COPY = /[\w ,"]{0,200}\) FROM stdin;\n((?:[^\n\t]*\t.*\n?)*)/dy;
/** A table seldom has more secret columns, and each is a search through all of its rows. */
const MAX_COLUMNS = 8;

/** The secrets in one column, and the part of the text that its rows take up. */
interface Column {
  readonly cells: Range[];
  readonly rows: Range;
}

/** The cells under each heading that names a secret, in a table or in SQL. */
export function findSecretColumns(mentions: readonly Mention[]): Range[] {
  const found: Range[] = [];
  let searched: Range = [0, 0];
  let columns = 0;
  for (const mention of mentions) {
    found.push(...cellBeside(mention));
    const { start } = mention.name;
    // A name in a row is no heading, which keeps the search linear.
    if (start >= searched[1]) columns = 0;
    else if (start >= searched[0] || columns >= MAX_COLUMNS) continue;
    const column = sqlColumn(mention) ?? tableColumn(mention);
    if (!column) continue;
    found.push(...column.cells);
    searched = column.rows;
    columns++;
  }
  return found;
}

/** `| password | hunter2 |` is a row of a table of names and values. */
function cellBeside({ text, name, before }: Mention): Range[] {
  const opensRow = /^\W*[|│] *$/.test(before);
  if (!opensRow && (!matchAt(/ *[|│]/y, text, name.end) || /[|│]/.test(before))) return [];
  const cell = matchAt(/[^|│\n]{0,40}[|│]([^|│\n]{1,300})[|│]?(.?)/dy, text, name.end);
  const value = cell?.indices?.[1];
  const isPair = cell?.[2] === "" || name.text.includes("_");
  return value && isPair && cell[1]?.trim() ? [value] : [];
}

function tableColumn({ text, name, before }: Mention): Column | undefined {
  const around = `${before}\0${text.slice(name.end, name.end + 24).split("\n")[0]}`;
  const cell = TABLES.find(([divider]) => divider.test(around))?.[1];
  if (!cell) return undefined;
  const offset = Math.max(0, name.start - MAX_HEADER_CHARS);
  const near = text.slice(offset, name.end + MAX_HEADER_CHARS);
  const start = offset + lineStart(near, name.start - offset);
  const headingEnd = offset + lineEnd(near, name.end - offset);
  if (headingEnd - start > MAX_HEADER_CHARS || /[=(){}]/.test(text.slice(start, headingEnd)))
    return undefined;
  const cellsIn = (from: number, to: number): Range[] =>
    shift([...text.slice(from, to).matchAll(cell)].map(rangeOf), from);
  const headings = cellsIn(start, headingEnd);
  if (headings.filter((range) => text.slice(...range).trim() !== "").length < 2) return undefined;
  const column = headings.findIndex(([, to]) => to >= name.end);
  // In `7|bob|hunter2`, the id looks like a line's number, and has been stripped like one.
  const mayLoseId = /^\w+[|\t]/.test(text.slice(start, headingEnd));

  const cells: Range[] = [];
  let end = headingEnd;
  while (end < text.length) {
    const [from, to] = [end + 1, lineEnd(text, end + 1)];
    if (to - from > MAX_ROW_CHARS) break;
    const isRule = end === headingEnd && !/\w/.test(text.slice(from, to));
    if (!isRule) {
      const row = cellsIn(from, to);
      const lost = mayLoseId && row.length === headings.length - 1 ? 1 : 0;
      const secret = row[column - lost];
      if (!secret || row.length + lost !== headings.length) break;
      // Without a divider, only a single word passes for a row.
      if (row.length === 1 && !/^\S+$/.test(text.slice(from, to))) break;
      if (!isPlaceholder(text.slice(...secret).trim())) cells.push(secret);
    }
    end = to;
  }
  return { cells, rows: [headingEnd, end] };
}

/** `INSERT INTO users (name, password) VALUES …`, and the `COPY` that `pg_dump` writes. */
function sqlColumn({ text, name }: Mention): Column | undefined {
  const earlier = text.slice(Math.max(0, name.start - MAX_HEADER_CHARS), name.start);
  if (!earlier.includes("(")) return undefined;
  const insert = matchAt(SQL_VALUES, text, name.end);
  const statement = insert ?? matchAt(SQL_COPY, text, name.end);
  if (!statement) return undefined;
  const rows = rangeOf(statement);
  const column = earlier.slice(earlier.lastIndexOf("(")).split(",").length - 1;
  const [row, cell] = insert
    ? [/(?<=\()(?:'[^']*'|[^()']|\([^()]*\))+(?=\))/g, /'[^']*'|[^\s,']+/g]
    : [/.+/g, /[^\t]+/g];
  const cells = allMatches(row, text.slice(...rows)).flatMap((each) => {
    const secret = allMatches(cell, each[0])[column];
    return secret ? shift([rangeOf(secret)], rows[0] + each.index) : [];
  });
  return { cells, rows };
}
