import { percent } from "../../format.ts";

/** Shares have one decimal throughout the report, since miss and fallback rates are often below 1%. */
export function percentOf(part: number | null, total = 1): string {
  return percent(part === null ? null : part / total, 1);
}

/** `2027-01-31 09:00 UTC` */
export function utcMinute(time: string | number): string {
  return new Date(time).toISOString().replace(/T(\d\d:\d\d).*/, " $1 UTC");
}

export function isoTime(time: number | null | undefined): string | null {
  return typeof time === "number" && Number.isFinite(time) ? new Date(time).toISOString() : null;
}
