import * as z from "zod";
import { UserFacingError } from "../../errors.ts";

const UNITS: Readonly<Record<string, number>> = { s: 1e3, m: 60e3, h: 3600e3, d: 86_400e3, w: 604_800e3 };

/** The instant that `--since` names. A date, or a time without a zone, is local. */
export function parseSince(given: string, now: number = Date.now()): number {
  const text = given.trim();
  const [, count, unit = ""] = /^(\d{1,6}(?:\.\d+)?) ?([smhdw])$/.exec(text) ?? [];
  if (UNITS[unit]) return now - Number(count) * UNITS[unit];

  // Checked first, because Date.parse would guess at 01/02/2027 and roll 30 February over.
  const time = z.iso.date().safeParse(text).success ? `${text}T00:00` : text.replace(" ", "T");
  const withSeconds = time.replace(/(T\d\d:\d\d)(?!:)/, "$1:00");
  if (z.iso.datetime({ offset: true, local: true }).safeParse(withSeconds).success)
    return Date.parse(withSeconds);
  throw new UserFacingError(
    "invalid_flag",
    `--since must be a date (2027-01-31), an ISO time (2027-01-31T09:00Z) or a duration (30m, 12h, 7d, 2w), not "${text}".`,
  );
}
