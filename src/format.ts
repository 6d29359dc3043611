// Figures as people read them. This file imports nothing, so that the plugin can use it at no cost.

/** Shown for `null`, because an unknown figure must not read as zero. */
const UNKNOWN = "–";

function withDecimals(value: number, least: number, most: number = least): string {
  return value.toLocaleString("en-US", { minimumFractionDigits: least, maximumFractionDigits: most });
}

/** `12,345` */
export function whole(value: number): string {
  return withDecimals(value, 0);
}

/** `1 step`, `2 steps` */
export function counted(count: number, noun: string): string {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** `12.3K`, `1.5M` */
export function compact(value: number | null): string {
  return value?.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 }) ?? UNKNOWN;
}

/** `$1,234.50`, and `$0.0123` below ten cents, where whole cents would hide most of the amount. */
export function dollars(value: number | null): string {
  if (value === null) return UNKNOWN;
  if (value > 0 && value < 0.0001) return "<$0.0001";
  return `$${withDecimals(value, value > 0 && value < 0.1 ? 4 : 2)}`;
}

/** `percent(0.256)` is `26%`. A share of nothing, such as `0 / 0`, is unknown. */
export function percent(share: number | null, decimals = 0): string {
  return share !== null && Number.isFinite(share) ? `${(100 * share).toFixed(decimals)}%` : UNKNOWN;
}

/** `0.25 ms`, `340 ms`, `12.5 s`, `3.0 min`, `2.5 h` */
export function duration(ms: number | null): string {
  if (ms === null) return UNKNOWN;
  if (ms < 1000) return `${withDecimals(ms, 0, ms < 10 ? 2 : 0)} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 7_200_000 ? `${(ms / 60_000).toFixed(1)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

/** Pads each cell to its column's width. The first column holds labels, and is always aligned left. */
export function padColumns(rows: readonly (readonly string[])[], align: "left" | "right"): string[][] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  return rows.map((row) =>
    row.map((cell, column) => {
      const width = widths[column] ?? 0;
      return column === 0 || align === "left" ? cell.padEnd(width) : cell.padStart(width);
    }),
  );
}

/** A table for the terminal, as one line for each row. */
export function tableLines(rows: readonly (readonly string[])[], align: "left" | "right"): string[] {
  return padColumns(rows, align).map((row) => row.join("  ").trimEnd());
}
