const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const DOLLARS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const NOT_KNOWN = "–";

export function whole(value: number): string {
  return WHOLE.format(value);
}

export function counted(value: number, noun: string): string {
  return `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function tokens(value: number | null): string {
  return value === null ? NOT_KNOWN : SHORT.format(value);
}

export function dollars(value: number | null): string {
  if (value === null) return NOT_KNOWN;
  return value > 0 && value < 0.01 ? "<$0.01" : DOLLARS.format(value);
}

export function percent(part: number | null, of = 1): string {
  return part === null || of === 0 ? NOT_KNOWN : `${((100 * part) / of).toFixed(1)}%`;
}

export function duration(ms: number | null): string {
  if (ms === null) return NOT_KNOWN;
  if (ms < 1000) return `${whole(ms)} ms`;
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`;
  return ms < 7_200_000 ? `${(ms / 60_000).toFixed(1)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}

export function minute(time: string | number): string {
  return new Date(time).toISOString().replace(/T(\d\d:\d\d).*/, " $1 UTC");
}
