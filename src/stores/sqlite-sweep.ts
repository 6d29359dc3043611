import { DAY_MS, LINEAGE_LIFE_DAYS } from "../routing/lineage/store.ts";
import { decodeValue } from "./format.ts";
import type { Sqlite } from "./sqlite-connection.ts";

/** Rows removed from a table at a time, so that no step waits for a large clean-up. */
const SWEEP_ROWS = 1000;
const DAYS_KEY = "days in use";

/**
 * Returns a function that removes what has expired, to be called in every write of a record. Once nothing is
 * left, it does no more until the next day.
 *
 * The clock alone is not trusted with records: one jump of a year would expire them all. The database lists the
 * latest dates on which it was written, and a record goes only once it is older than every one of them. A jump,
 * however far and in either direction, then costs a record one day of its life at most.
 */
export function createSweeper(db: Sqlite): () => void {
  let sweptOn: number | undefined;

  /** Notes that `today` is a day in use, and returns the time before which a record has expired. */
  function cutoff(today: number): number {
    const stored = db.prepare("SELECT value FROM note WHERE key = ?").get(DAYS_KEY)?.value;
    const earlier = (decodeValue(stored) ?? []) as number[];
    const days = [...earlier.filter((day) => day !== today), today].slice(-LINEAGE_LIFE_DAYS - 1);
    db.prepare("INSERT OR REPLACE INTO note (key, value) VALUES (?, ?)").run(DAYS_KEY, JSON.stringify(days));
    return days.length > LINEAGE_LIFE_DAYS ? Math.min(...days) * DAY_MS : 0;
  }

  /** Returns whether that was all. */
  function remove(table: string, key: string, expired: string, time: number): boolean {
    const rows = `SELECT ${key} FROM ${table} WHERE ${expired} LIMIT ${SWEEP_ROWS}`;
    return db.prepare(`DELETE FROM ${table} WHERE (${key}) IN (${rows})`).run(time).changes < SWEEP_ROWS;
  }

  return () => {
    const today = Math.floor(Date.now() / DAY_MS);
    if (today === sweptOn) return;
    const before = cutoff(today);
    // Chunks wait until the records that depend on them are gone.
    const finished =
      remove("lineage", "hash, policy", "used < ? AND NOT lasting", before) &&
      remove("chunk", "id", "used < ? AND NOT lasting", before) &&
      remove("note", "key", "expires <= ?", Date.now());
    if (finished) sweptOn = today;
  };
}
