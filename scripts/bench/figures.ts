export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const ms = (value) => `${value.toFixed(value < 10 ? 2 : 0)} ms`;

export const ratio = (a, b) => (a / b).toFixed(1);

/** Prints rows as a Markdown table, ready for docs/performance.md. */
export function table(title, rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => `${row[column]}`.length)));
  const line = (row) => `| ${row.map((cell, column) => `${cell}`.padEnd(widths[column])).join(" | ")} |`;
  const [head, ...body] = rows.map(line);
  console.log(["", title, "", head, line(widths.map((width) => "-".repeat(width))), ...body].join("\n"));
}
