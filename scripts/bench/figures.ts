import { readFileSync } from "node:fs";

import { padColumns } from "../../src/format.ts";

export { duration as ms } from "../../src/format.ts";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const percent = (share) => (Number.isNaN(share) ? "none" : `${(100 * share).toFixed(1)}%`);

/** The share of `list` that passes `test`. */
export const shareOf = (list, test) => list.filter(test).length / list.length;

export const ratio = (a, b) => (a / b).toFixed(1);

/** Prints rows as a Markdown table, ready for docs/performance.md. */
export function table(title, rows) {
  const cells = rows.map((row) => row.map(String));
  const [head, ...body] = padColumns(cells, "left");
  const rule = head.map((cell) => "-".repeat(cell.length));
  const lines = [head, rule, ...body].map((row) => `| ${row.join(" | ")} |`);
  console.log(["", title, "", ...lines].join("\n"));
}

/** A running process's peak resident memory in MB, on Linux. Not `maxRSS`, which a child inherits from its parent. */
export function peakMemory(pid) {
  return (Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024) / 1e6;
}
